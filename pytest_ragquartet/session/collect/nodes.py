"""Puts each golden file into pytest's collection tree, as a module with one test function."""

from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from types import ModuleType

import pluggy
import pytest

from pytest_ragquartet.model import Quartet
from pytest_ragquartet.session import compat
from pytest_ragquartet.session.fixtures import PIPELINE
from pytest_ragquartet.session.gc_freeze import frozen_gc
from pytest_ragquartet.session.runtest.item import ROW_TEST
from pytest_ragquartet.session.sets import PlacedSet

# What `rag_pipeline` gives where settings say what answers the questions.
UNUSED = "rag_pipeline is not used: the pipeline setting takes its place"


def test_rag(quartet: Quartet) -> None:
    """A golden row, held to its thresholds."""


@pytest.fixture(name=PIPELINE, scope="session")
def _no_pipeline() -> str:
    """It shadows the user's fixture, if any, so that the rows do not even set it up."""
    return UNUSED


class GoldenFile(pytest.Module):
    golden: PlacedSet
    tree: "GoldenTree"

    def funcnamefilter(self, name: str) -> bool:
        """Whatever `python_functions` is set to."""
        return name == test_rag.__name__

    @property
    def ihook(self) -> pluggy.HookRelay:
        return self.session.gethookproxy(self.golden.fixture_dir)

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        self.tree.register_fixtures_above(self)
        with frozen_gc(self.config):
            items = list(super().collect())
        golden = self.golden
        # pytest picks the conftests whose hooks see an item by the item's path.
        path = golden.path if golden.path.parent == golden.fixture_dir else golden.fixture_dir
        for item in items:
            assert isinstance(item, pytest.Item)
            item.path = path
            item.location = (golden.name, item.stash[ROW_TEST].row.case.line - 1, item.name)
        return items


class GoldenTree:
    """Puts a golden file under the folder of its conftest, even if it lies in another."""

    def __init__(self, session: pytest.Session, sets: Sequence[PlacedSet]) -> None:
        self._session = session
        self._sets = {golden.path: golden for golden in sets}
        self._folders: dict[Path, pytest.Collector] = {}
        self._collected: set[pytest.Collector] = set()
        self._on_the_way = {folder for golden in sets for folder in self._way_to(golden)}

    def _way_to(self, golden: PlacedSet) -> list[Path]:
        config = self._session.config
        # The fixtures of a conftest outside rootdir are visible from the session itself.
        inside_rootdir = golden.fixture_dir.is_relative_to(config.rootpath)
        return compat.folders_down_to(config, golden.fixture_dir) if inside_rootdir else []

    def _node(self, golden: PlacedSet, path: Path) -> GoldenFile:
        parent: pytest.Collector = self._session
        for folder in self._way_to(golden):
            hooks = self._session.gethookproxy(folder.parent)
            parent = hooks.pytest_collect_directory(path=folder, parent=parent) or parent
        node = GoldenFile.from_parent(parent, path=path, name=path.name, nodeid=golden.name)
        node.golden, node.tree, node.obj = golden, self, ModuleType(path.stem)
        vars(node.obj).update(__file__=str(golden.path), test_rag=test_rag)
        if not golden.settings.uses_fixture:
            vars(node.obj)["no_pipeline"] = _no_pipeline
        return node

    def register_fixtures_above(self, node: GoldenFile) -> None:
        """pytest 9 reads a conftest's fixtures only when it lists the folder, so list it."""
        for folder in node.listchain():
            if isinstance(folder, pytest.Directory) and folder not in self._collected:
                folder.ihook.pytest_make_collect_report(collector=folder)

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_directory(
        self, path: Path
    ) -> Generator[None, pytest.Collector | None, pytest.Collector | None]:
        # pytest 9 ties fixtures to the node object, so ours and pytest's must be one object.
        node = yield
        if node is not None and path in self._on_the_way:
            return self._folders.setdefault(path, node)
        return node

    def pytest_collect_file(self, file_path: Path) -> GoldenFile | None:
        if file_path in self._sets and self._session.isinitpath(file_path):
            return self._node(self._sets[file_path], file_path)
        return None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Directory):
            self._collected.add(collector)
        elif collector is self._session:
            # Adding them to `config.args` instead loses either them or the user's tests. The
            # path is spelt as `--lf` spells it, which matters for a file outside rootdir.
            report.result += [
                self._node(golden, collector.config.rootpath / golden.name)
                for golden in self._sets.values()
                if not self._session.isinitpath(golden.path)
            ]
        return report
