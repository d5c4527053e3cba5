"""A golden set, with its settings, baseline and overrules, as an earlier commit has it."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os.path import normpath
from pathlib import Path

from msgspec import structs

from pytest_ragquartet.baseline_row import Snapshot
from pytest_ragquartet.engine.registry import chosen_metrics, find_metrics
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.loader import load_golden
from pytest_ragquartet.golden.qrels import qrels_beside
from pytest_ragquartet.model import Case, RowKey
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.run.baselines import IN_MEMORY, stored_name
from pytest_ragquartet.run.golden_set import GoldenSet
from pytest_ragquartet.run.since.base import Base, without_linked_folders
from pytest_ragquartet.settings import RECORDED, Settings, nearest_settings
from pytest_ragquartet.store.baseline import read_baseline
from pytest_ragquartet.store.overrules import OVERRULES, Overrule, read_overrules
from pytest_ragquartet.text import relative

_LINK = re.compile(rb'file://([^"\n\r\\]+)')


@dataclass(kw_only=True)
class Earlier:
    """A part is None if there was no such thing, or if `faults` says that it cannot be read."""

    path: Path
    # None if the project is new. Its paths are those of the working copy.
    settings: Settings | None = None
    judge_notes: str = ""
    cases: Sequence[Case] | None = None
    metrics: Sequence[Metric] = ()
    # Both have the name under which the set is stored today.
    baseline: Mapping[RowKey, Snapshot] = field(default_factory=dict)
    overrules: Mapping[str, Overrule] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def dropped_sets(old: Settings, new: Settings, base: Base) -> list[Path]:
    """Those that only the `old` settings name."""
    kept = set(map(base.earlier_path, new.golden_paths))
    return [path for path in map(without_linked_folders, old.golden_paths) if path not in kept]


def read_earlier(golden: GoldenSet, base: Base) -> Earlier:
    with tempfile.TemporaryDirectory() as folder:
        return _Reader(golden, base, Path(folder).resolve()).read()


class _Reader:
    """Copies the files to `copy`, so that the usual readers can open them."""

    def __init__(self, golden: GoldenSet, base: Base, copy: Path) -> None:
        self._golden, self._base, self._copy = golden, base, copy
        self._earlier = Earlier(path=base.earlier_path(golden.path))

    def _copied(self, path: Path) -> Path:
        path = Path(normpath(path))
        if not path.is_relative_to(self._base.top):
            raise SetupError(f"{path} is outside the git repository.")
        target = self._copy / path.relative_to(self._base.top)
        if not target.exists() and (content := self._base.read(path)) is not None:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        return target

    @contextlib.contextmanager
    def _noting_faults(self) -> Iterator[None]:
        """The branch may be the one that mends a broken file, so this is no error."""
        try:
            yield
        except SetupError as fault:
            self._earlier.faults.append(str(fault).replace(f"{self._copy}/", "").split("\n")[0])

    def read(self) -> Earlier:
        with self._noting_faults():
            settings = self._settings()
            self._follow_setting(settings)
            parts: list[Callable[[Settings], None]] = [self._rows, self._stored, self._notes]
            for part in parts:
                with self._noting_faults():
                    part(settings)
        return self._earlier

    def _settings(self) -> Settings:
        now, top = self._golden.settings, self._base.top
        project = self._base.earlier_path(now.folder / "pyproject.toml").parent
        for folder in (*self._earlier.path.parents, project):
            if folder.is_relative_to(top):
                self._copied(folder / "pyproject.toml")
        starts = (f for f in (self._earlier.path.parent, project) if f.is_relative_to(top))
        found = (nearest_settings(self._copy / start.relative_to(top)) for start in starts)
        copied = next((s for s in found if s and s.folder.is_relative_to(self._copy)), None)
        if copied is None:
            settings = Settings(folder=project)
        else:
            settings = replace(copied, folder=top / copied.folder.relative_to(self._copy))
        self._earlier.settings = settings
        return settings

    def _follow_setting(self, settings: Settings) -> None:
        """A new file that takes a set's place in the "golden" setting is that set."""
        earlier, base = self._earlier, self._base
        dropped = dropped_sets(settings, self._golden.settings, base)
        if len(dropped) == 1 and earlier.path in base.changed and base.read(earlier.path) is None:
            earlier.path = base.changed[without_linked_folders(self._golden.path)] = dropped[0]

    def _rows(self, settings: Settings) -> None:
        golden, path = self._golden, self._earlier.path
        if golden.path.name == IN_MEMORY:
            raise SetupError("Rows that are given in memory have no earlier version.")
        if not (file := self._copied(path)).exists():
            if path in self._base.changed:
                return
            raise SetupError(f"Git does not hold {golden.name}, so its earlier rows are unknown.")
        for name in dict.fromkeys(_LINK.findall(file.read_bytes())):
            with contextlib.suppress(SetupError, ValueError):
                self._copied(path.parent / name.decode().strip().rstrip("',]"))
        for each in qrels_beside(path):
            self._copied(each)
        if qrels := settings.fields.get("qrels"):
            self._copied(path.parent / qrels)
        known = find_metrics(golden.hooks, settings)
        settings.check_metric_names(known)
        # A flag may say that the rows are recorded, which decides how columns are read.
        pipeline = RECORDED if golden.settings.pipeline == RECORDED else settings.pipeline
        copied = replace(
            settings,
            folder=self._copy / settings.folder.relative_to(self._base.top),
            pipeline=pipeline,
        )
        hook = golden.hooks.pytest_ragquartet_golden_rows
        self._earlier.cases = load_golden(file, golden.name, known, copied, hook).cases
        self._earlier.metrics = chosen_metrics(known, settings)

    def _stored(self, settings: Settings) -> None:
        now = self._golden.settings
        is_named = now.baseline_is_shared and not now.baseline_is_a_copy
        path = self._base.earlier_path(now.baseline_path) if is_named else settings.baseline_path
        rows = read_baseline(self._copied(path), relative(path, self._base.top))
        today = self._golden.stored_name
        # A set in a linked folder is stored under the name of the link.
        has_moved = self._earlier.path != without_linked_folders(self._golden.path)
        is_same_place = not has_moved and settings.folder == now.folder.resolve()
        name = today if is_same_place else stored_name(self._earlier.path, settings)
        self._earlier.baseline = {
            key._replace(set=today): row for key, row in rows.items() if key.set == name
        }
        project = self._copied(settings.folder / OVERRULES).parents[1]
        self._earlier.overrules = {
            each.id: structs.replace(each, set=today)
            for each in read_overrules(project, self._copy).values()
            if each.set == name
        }

    def _notes(self, settings: Settings) -> None:
        if settings.judge_notes and (
            content := self._base.read(settings.folder / settings.judge_notes)
        ):
            self._earlier.judge_notes = content.decode("utf-8-sig", "replace").strip()
