"""Gathers the secrets that only pytest knows of, and takes all secrets out of its JUnit file."""

import pytest

from pytest_ragquartet.redaction import add_secrets, known_secrets, redacted_arguments
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.flag_settings import junit_path
from pytest_ragquartet.store.writing import redact_file

_ATTRIBUTE = "ragquartet_secrets"


class SecretHiding:
    """The controller of xdist writes the files, so its workers tell it their secrets."""

    def __init__(self, config: pytest.Config) -> None:
        self._known = known_secrets()
        redacted_arguments([*config.getini("addopts"), *map(str, config.invocation_params.args)])
        self._is_worker = compat.is_worker(config)
        self._sent = 0

    def _hand_over(self, report: pytest.TestReport | pytest.CollectReport) -> int:
        """Returns how many secrets a worker put on the report."""
        if not self._is_worker:
            # Taken off the report, which other plugins keep or write to a file.
            if sent := vars(report).pop(_ATTRIBUTE, None):
                add_secrets(sent)
            return 0
        if new := self._known[self._sent :]:
            setattr(report, _ATTRIBUTE, new)
        return len(new)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        # Not counted as sent, since xdist drops most of these reports.
        self._hand_over(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._sent += self._hand_over(report)

    # After pytest has written the file.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = session.config
        if not self._is_worker and (path := junit_path(config)):
            redact_file(path)
