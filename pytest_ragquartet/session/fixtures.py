"""The fixtures. Every pytest run imports this, so it stays light."""

from __future__ import annotations

from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING, NoReturn, cast

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable
    from pathlib import Path
    from typing import Any, Protocol, TypeVar

    from pytest_ragquartet.model import Case, Quartet, RagOutput

    Function = TypeVar("Function", bound=Callable[..., Any])

    class Record(Protocol):
        def __call__(
            self, function: Function, *, depends_on: object, ignore: Collection[str] = ()
        ) -> Function: ...

    class Recording(Protocol):
        def wrap(
            self, function: Callable[..., Any], depends_on: object, ignore: Collection[str]
        ) -> Callable[..., Any]: ...

    class RowTest(Protocol):
        @property
        def case(self) -> Case: ...
        def output(self, pipeline: object) -> RagOutput: ...
        def quartet(self, pipeline: object) -> Quartet: ...
        def score(self, name: str, pipeline: object) -> float: ...


ROW = "_rag_row"
PIPELINE = "rag_pipeline"
QUARTET_FIXTURE = "quartet"
RECORDING: pytest.StashKey[Recording] = pytest.StashKey()
_HOLDER = "ragquartet-fixture-"
GATE_IS_OFF = "needs a golden set: run pytest with --rag or --rag-golden PATH"


def refuse_use_without_a_row() -> NoReturn:
    pytest.fail(
        "A RAG fixture must be a parameter of a pytest function or fixture. It cannot be fetched "
        "with getfixturevalue, or used in a unittest class.",
        pytrace=False,
    )


@pytest.fixture
def _rag_row() -> RowTest:
    """Tests that need this are parametrized by row. The gate overrides it when it is on."""
    refuse_use_without_a_row()


@pytest.fixture
def rag_case(_rag_row: RowTest) -> Case:
    """The golden row."""
    return _rag_row.case


@pytest.fixture
def rag_output(_rag_row: RowTest, rag_pipeline: object) -> RagOutput:
    """What the pipeline gave for the row."""
    return _rag_row.output(rag_pipeline)


@pytest.fixture
def quartet(_rag_row: RowTest, rag_pipeline: object) -> Quartet:
    """All the row's scores. The test is held to the thresholds after its body has run."""
    return _rag_row.quartet(rag_pipeline)


@pytest.fixture(scope="session")
def rag_record(pytestconfig: pytest.Config) -> Record:
    """`rag_record(call_model, depends_on=[...])` is `call_model` with its results cached."""

    def record(function: Function, *, depends_on: object, ignore: Collection[str] = ()) -> Function:
        __tracebackhide__ = True
        recording = pytestconfig.stash.get(RECORDING, None)
        wrapped = recording.wrap(function, depends_on, ignore) if recording else function
        return cast("Function", wrapped)

    return record


def _metric_fixture(name: str) -> object:
    def score(_rag_row: RowTest, rag_pipeline: object) -> float:
        return _rag_row.score(name, rag_pipeline)

    score.__doc__ = f"The row's {name}, computed alone."
    return pytest.fixture(score, name=name)


_BUILT_IN = (
    *("context_precision", "context_recall", "faithfulness", "answer_relevance"),
    *("answer_correctness", "citation_accuracy", "hit_rate", "mrr", "ndcg", "average_precision"),
    *("must_contain", "must_not_contain", "criteria"),
)
globals().update({name: _metric_fixture(name) for name in _BUILT_IN})


def add_custom_metric_fixtures(manager: pytest.PytestPluginManager) -> None:
    """Also with the gate off, so that tests which ask for them skip like the others."""
    from pytest_ragquartet.engine.registry import offered_metrics
    from pytest_ragquartet.errors import SetupError

    try:
        names = [metric.name for metric in offered_metrics(manager.hook)]
    except SetupError:
        # Starting the gate reports it. A run without the gate must go on.
        return
    taken = other_fixtures(manager)
    add_metric_fixtures(manager, (name for name in names if name not in taken))


def add_criteria_fixtures(collector: pytest.Collector, folder: Path) -> None:
    """For a run with the gate off. Most projects have no criteria, and then nothing is imported."""
    try:
        text = (folder / "pyproject.toml").read_bytes()
    except OSError:
        return
    if b"ragquartet" in text and b"criteria" in text:
        from pytest_ragquartet.engine.registry import metrics_of_criteria
        from pytest_ragquartet.errors import SetupError
        from pytest_ragquartet.session.compat import sees_fixture
        from pytest_ragquartet.settings.pyproject import nearest_settings

        with suppress(SetupError):
            if settings := nearest_settings(folder):
                names = (metric.name for metric in metrics_of_criteria(settings))
                free = [name for name in names if not sees_fixture(collector, name)]
                add_metric_fixtures(collector.config.pluginmanager, free)


def other_fixtures(manager: pytest.PytestPluginManager) -> set[str]:
    """The names that are taken. A metric's fixture would hide the fixture of the same name."""
    from pytest_ragquartet.session.compat import fixture_names

    plugins = (each for name, each in manager.list_name_plugin() if not name.startswith(_HOLDER))
    return {PIPELINE}.union(*map(fixture_names, plugins))


def add_metric_fixtures(manager: pytest.PytestPluginManager, names: Iterable[str]) -> None:
    for name in names:
        holder = ModuleType(_HOLDER + name)
        if name not in _BUILT_IN and not manager.has_plugin(holder.__name__):
            vars(holder)["fixture"] = _metric_fixture(name)
            manager.register(holder)
