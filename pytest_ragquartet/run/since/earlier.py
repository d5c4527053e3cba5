"""A golden set, with its settings, baseline and overrules, as an earlier commit has it."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os.path import normpath
from pathlib import Path

from pytest_ragquartet.engine.registry import chosen_metrics, find_metrics
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.loader import load_golden
from pytest_ragquartet.golden.qrels import qrels_beside
from pytest_ragquartet.model import Case
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.results import RowKey, Snapshot
from pytest_ragquartet.run.baselines import IN_MEMORY, stored_name
from pytest_ragquartet.run.golden_set import GoldenSet
from pytest_ragquartet.settings import RECORDED, Settings, nearest_settings
from pytest_ragquartet.store.baseline import read_baseline
from pytest_ragquartet.store.git import GitError, git, git_bytes
from pytest_ragquartet.store.overrules import OVERRULES, Overrule, read_overrules
from pytest_ragquartet.text import relative

_LINK = re.compile(rb'file://([^"\n\r\\]+)')


class Base:
    """The commit at which the branch left `ref`. What `ref` gained since is not this branch's."""

    def __init__(self, ref: str, folder: Path) -> None:
        self.ref = ref
        try:
            self.top = Path(git(folder, "rev-parse", "--show-toplevel"))
            found = git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
            self.commit = git(folder, "merge-base", found, "HEAD")
        except GitError as error:
            why = str(error).removeprefix("fatal: ") or "they have no commit in common"
            raise SetupError(
                f'--rag-since cannot compare this branch with "{ref}": {why}\n'
                "Name a branch or commit that this clone has. In CI, fetch the whole history."
            ) from None

    @cached_property
    def changed(self) -> dict[Path, Path]:
        """The files that differ now, each with its earlier path."""
        diff = git_bytes(self.top, "diff", "--name-status", "-z", "-M", self.commit, "--")
        words, files = iter(diff.decode(errors="surrogateescape").split("\0")[:-1]), {}
        for status in words:
            was = self.top / next(words)
            files[self.top / next(words) if status[0] in "RC" else was] = was
        new = git_bytes(self.top, "ls-files", "-z", "--others", "--exclude-standard", "*.py")
        names = new.decode(errors="surrogateescape").split("\0")[:-1]
        return {self.top / name: self.top / name for name in names} | files

    def earlier_path(self, path: Path) -> Path:
        return self.changed.get(path.resolve(), path.resolve())

    def read(self, path: Path) -> bytes | None:
        """As a checkout would give it, so Git LFS works. None if the commit lacks the file."""
        name = f"{self.commit}:{relative(path, self.top)}"
        try:
            git(self.top, "rev-parse", "--verify", name)
        except GitError:
            return None
        return git_bytes(self.top, "cat-file", "--filters", name)


@dataclass(kw_only=True)
class Earlier:
    """A part is None if there was no such thing, or if `faults` says that it cannot be read."""

    path: Path
    # None if the project is new. Its paths are those of the working copy.
    settings: Settings | None = None
    judge_notes: str = ""
    cases: Sequence[Case] | None = None
    metrics: Sequence[Metric] = ()
    # Keyed as the set's rows are stored today.
    baseline: Mapping[RowKey, Snapshot] = field(default_factory=dict)
    overrules: Mapping[str, Overrule] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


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

    def _rows(self, settings: Settings) -> None:
        golden, path = self._golden, self._earlier.path
        if golden.path.name == IN_MEMORY:
            raise SetupError("Rows that are given in memory have no earlier version.")
        if not (file := self._copied(path)).exists():
            return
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
        name = stored_name(self._earlier.path, settings)
        self._earlier.baseline = {
            key._replace(set=self._golden.stored_name): row
            for key, row in read_baseline(
                self._copied(path), relative(path, self._base.top)
            ).items()
            if key.set == name
        }
        project = self._copied(settings.folder / OVERRULES).parents[1]
        self._earlier.overrules = read_overrules(project, self._copy)

    def _notes(self, settings: Settings) -> None:
        if settings.judge_notes and (
            content := self._base.read(settings.folder / settings.judge_notes)
        ):
            self._earlier.judge_notes = content.decode("utf-8-sig", "replace").strip()
