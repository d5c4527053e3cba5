"""How much of the project a run has covered, which decides what it may remove."""

import re
from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_ragquartet.results import RunResult
from pytest_ragquartet.session.finish.collector import Ledger
from pytest_ragquartet.session.options import argument_paths
from pytest_ragquartet.session.sets import GoldenSet
from pytest_ragquartet.session.wire import Plan


class Extent:
    def __init__(self, config: pytest.Config, plan: Plan, ledger: Ledger, run: RunResult) -> None:
        self.config = config
        self.plan = plan
        self.run = run
        self._ledger = ledger

    @property
    def flaw(self) -> str | None:
        """Why nothing should be stored on the word of this run."""
        if any(report.failed for report in self._ledger.uncollected):
            return "some tests could not be collected"
        if self._ledger.has_errors or any(row.outcome == "error" for row in self.run.rows):
            return "some rows could not be scored"
        if not self._ledger.reached_all(self.plan):
            return "the run stopped early"
        return None if any(row.is_scored for row in self.run.rows) else "no row was scored"

    def collected_all(self, golden: GoldenSet) -> bool:
        """If not, a test that was left out may have a variant and replies of its own."""
        config = self.config
        from_the_top = config.args_source == pytest.Config.ArgsSource.TESTPATHS or any(
            golden.project.is_relative_to(path) for path in argument_paths(config)
        )
        skipped = [config.rootpath / report.fspath for report in self._ledger.uncollected]
        ignores = any(str(word).startswith("--ignore") for word in config.invocation_params.args)
        return (
            from_the_top
            and not ignores
            and not any(_may_hold_rag_tests(p, golden) for p in skipped)
        )

    def gap(self, sets: Sequence[GoldenSet]) -> str | None:
        """Why some cache entry that this run did not use may still be needed."""
        is_whole = self.plan.selects_every_test and all(map(self.collected_all, sets))
        if not (self.run.complete and is_whole):
            return "this is a partial run. Run pytest with no selection, paths or skipped modules"
        return "some RAG tests were skipped" if self._ledger.has_skips else None


def _may_hold_rag_tests(path: Path, golden: GoldenSet) -> bool:
    names = "|".join(["rag_", "quartet", *golden.known_metrics])
    return not path.is_file() or re.search(rf"\b({names})".encode(), path.read_bytes()) is not None
