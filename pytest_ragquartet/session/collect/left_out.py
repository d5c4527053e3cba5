"""Notes the test files that pytest does not collect, since they may hold variants."""

import os
import re
from collections.abc import Generator, Iterator
from fnmatch import fnmatch
from pathlib import Path

import pytest

from pytest_ragquartet.run.conftests import PIPELINE
from pytest_ragquartet.session.options import argument_paths
from pytest_ragquartet.session.sets import PlacedSet
from pytest_ragquartet.text import relative


class LeftOutFiles:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._skipped: list[Path] = []
        self._others: list[Path] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            path = self._config.rootpath / report.fspath
            (self._skipped if report.skipped else self._others).append(path)

    @pytest.hookimpl(wrapper=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Generator[None, object, object]:
        # This sees --ignore from any source, and `collect_ignore` too.
        if is_ignored := (yield):
            self._others.append(collection_path)
        return is_ignored

    def _mentioning(self, paths: list[Path], sign: re.Pattern[bytes]) -> Iterator[Path]:
        never_collected = [*self._config.getini("norecursedirs"), "__pycache__"]
        for path in paths:
            if path.is_file():
                if path.suffix == ".py" and sign.search(path.read_bytes()):
                    yield path
            elif path.is_dir() and not (
                path.is_symlink()
                or any(fnmatch(path.name, pattern) for pattern in never_collected)
                or any((path / name).exists() for name in ("pyvenv.cfg", "conda-meta"))
            ):
                with os.scandir(path) as entries:
                    inner = [Path(e) for e in entries if e.name.endswith(".py") or e.is_dir()]
                yield from self._mentioning(sorted(inner), sign)

    def skipped_variants(self, golden: PlacedSet) -> Iterator[str]:
        """Describe each module that has a pipeline for the set, and was skipped as a whole."""
        near = [path for path in self._skipped if path.is_relative_to(golden.project_dir)]
        for path in self._mentioning(near, PIPELINE) if golden.settings.uses_fixture else ():
            name = relative(path, golden.root)
            yield (
                f"{name} has a rag_pipeline and was skipped, so nothing checked that variant. "
                f"To leave it out, run with --ignore={name}."
            )

    def saw_every_test(self, golden: PlacedSet) -> bool:
        """If not, a test that was left out may have a variant and cache entries of its own."""
        config = self._config
        from_the_top = config.args_source == pytest.Config.ArgsSource.TESTPATHS or any(
            golden.project_dir.is_relative_to(path) for path in argument_paths(config)
        )
        ours = re.compile(rf"\b({'|'.join(['rag_', 'quartet', *golden.known_metrics])})".encode())
        return (
            from_the_top
            and not getattr(config.option, "lf", False)
            and not any(self._mentioning([*self._skipped, *self._others], ours))
        )
