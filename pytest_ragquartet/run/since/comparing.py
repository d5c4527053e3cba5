"""Compares the sets of a run with the commit that the branch started from."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_ragquartet.baseline_row import Snapshot
from pytest_ragquartet.model import RowKey
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.results import Loss, RunResult, Since
from pytest_ragquartet.run.golden_set import GoldenSet
from pytest_ragquartet.run.since import rows, rules
from pytest_ragquartet.run.since.base import Base
from pytest_ragquartet.run.since.earlier import Earlier, read_earlier
from pytest_ragquartet.settings import Settings, nearest_settings
from pytest_ragquartet.store.baseline import read_baseline
from pytest_ragquartet.text import relative


class Comparison:
    """Made before any row runs, so that a wrong `ref` costs nothing."""

    def __init__(self, ref: str, sets: Sequence[GoldenSet]) -> None:
        self._base = Base(ref, sets[0].settings.folder)
        self._sets = {golden: read_earlier(golden, self._base) for golden in sets}

    @property
    def baselines(self) -> dict[str, Mapping[RowKey, Snapshot]]:
        """The earlier rows, by the name of their set."""
        return {golden.name: earlier.baseline for golden, earlier in self._sets.items()}

    def since(self, run: RunResult) -> Since:
        """Reads the baselines again, since the run may have updated them."""
        losses = [loss for each in self._sets.items() for loss in self._set_losses(*each, run)]
        for folder in dict.fromkeys(golden.settings.folder for golden in self._sets):
            losses += self._project_losses([g for g in self._sets if g.settings.folder == folder])
        losses += rules.flag_losses(self._base)
        # Their texts are shortened, which may have cut a secret in two.
        shown = redacted(tuple(dict.fromkeys(losses)), also_parts=True)
        return Since(self._base.ref, self._base.commit, shown)

    def _project_losses(self, sets: Sequence[GoldenSet]) -> Iterator[Loss]:
        yield from rules.marker_losses(self._base, sets)
        in_run = {golden.path for golden in self._sets}
        for path in sets[0].settings.golden_paths:
            if path not in in_run:
                name = relative(path, sets[0].root)
                yield Loss("unchecked", name, None, f"this run leaves out all of {name}")

    def _set_losses(self, golden: GoldenSet, earlier: Earlier, run: RunResult) -> Iterator[Loss]:
        given = golden.settings
        committed = (given.file and nearest_settings(given.folder)) or Settings(folder=given.folder)
        path = (committed if given.baseline_is_a_copy else given).baseline_path
        stored = read_baseline(path, relative(path, golden.root))
        baseline = {key: row for key, row in stored.items() if key.set == golden.stored_name}
        yield from rows.baseline_losses(golden, earlier, baseline, run)
        yield from rows.unchecked_losses(golden, baseline, run)
        yield from rows.overrule_losses(golden, earlier)
        yield from rows.row_losses(golden, earlier)
        if earlier.cases:
            yield from rows.threshold_losses(golden, earlier, committed)
        yield from rules.setting_losses(earlier, committed, self._base)
        yield from (Loss("unknown", golden.name, None, fault) for fault in earlier.faults)
