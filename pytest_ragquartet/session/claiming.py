"""Whether a file on the command line is a golden set, when other plugins use its suffix too."""

from pathlib import Path

import pytest

from pytest_ragquartet.session import compat

_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet")
_DOCUMENTS = (".json", ".yaml", ".yml")


def is_golden(config: pytest.Config, path: Path) -> bool:
    """True only if no other plugin collects the file, so that pytest would reject it."""
    session = config.pluginmanager.get_plugin("session")
    suffix = path.suffix.lower()
    if not isinstance(session, pytest.Session):
        return False
    hooks = session.gethookproxy(path)
    has_reader = bool(hooks.pytest_ragquartet_golden_rows.get_hookimpls())
    if not (has_reader or suffix in (*_TABLES, *_DOCUMENTS)) or _is_collected(session, path):
        return False
    return suffix in _TABLES or _holds_questions(session, path)


def _is_collected(session: pytest.Session, path: Path) -> bool:
    try:
        return bool(compat.collectors_of_argument(session, path))
    except (Exception, pytest.skip.Exception):
        return True


def _holds_questions(session: pytest.Session, path: Path) -> bool:
    from pytest_ragquartet.errors import SetupError
    from pytest_ragquartet.golden.fields_setting import FieldMapping
    from pytest_ragquartet.golden.raw import NoQuestions, Unreadable
    from pytest_ragquartet.golden.readers import read_rows
    from pytest_ragquartet.golden.sources import read_source
    from pytest_ragquartet.settings import settings_for

    try:
        settings = settings_for(path, session.config.rootpath)
        fields = settings.fields
        if path in settings.golden_paths:
            return True
        is_built_in = path.suffix.lower() in _DOCUMENTS
        hook = session.gethookproxy(path).pytest_ragquartet_golden_rows
        _, rows, _ = read_source(path, fields, read_rows if is_built_in else hook)
    except NoQuestions:
        return False
    except (SetupError, Unreadable):
        # The gate says what is wrong with it, and runs nothing.
        return True
    asks = FieldMapping.of(fields).asks
    return any(asks(name) for row in rows for name in row.fields)
