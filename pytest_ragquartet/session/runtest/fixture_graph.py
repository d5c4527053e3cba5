"""Tells which pipeline an item runs, from its fixtures and their parameters."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from pytest_ragquartet.session import compat
from pytest_ragquartet.session.fixtures import PIPELINE, ROW
from pytest_ragquartet.tracebacks import is_installed

# The functions that define each fixture, by its name.
Functions = Mapping[str, tuple[Callable[..., Any], ...]]
_PATCHERS = frozenset({"monkeypatch", "mocker", "MonkeyPatch", "patch", "addfinalizer"})


@dataclass(frozen=True)
class FixtureGraph:
    """The fixtures of a test function that decide what its pipeline does."""

    # `rag_pipeline` and all that it depends on, nearest first.
    pipeline: Functions
    # Those and the autouse fixtures. Their parameters make variants.
    varying: Functions
    # The pipeline's fixtures, and those that may change the app.
    patching: Functions
    # The names of our fixtures that the test asks for.
    ours: frozenset[str]
    # All its other fixtures, and the names of those that are set up for each test.
    others: Functions
    per_test: tuple[str, ...]
    # Those that an installed plugin gives to every test. Without a marker, they treat all alike.
    per_test_of_plugins: tuple[str, ...]
    # Whether the settings name the pipeline, so that `rag_pipeline` is only a placeholder.
    shadowed: bool

    @classmethod
    def of(cls, item: pytest.Function, *, shadowed: bool) -> "FixtureGraph":
        in_use = dict(compat.fixture_definitions(item))
        if shadowed:
            in_use.pop(PIPELINE, None)
        autouse = [name for name, chain in in_use.items() if compat.is_autouse(chain[-1])]
        patching = [name for name, chain in in_use.items() if _may_change_the_app(chain[-1])]
        ours = {name for name, chain in in_use.items() if ROW in chain[-1].argnames}
        others = {
            name: chain[-1]
            for name, chain in in_use.items()
            if name != ROW and name not in ours and not compat.is_plain_parameter(chain[-1])
        }
        # Outside a class, a class-scoped fixture lasts for one test.
        short = ("function",) if item.cls else ("function", "class")
        per_test = [name for name, fixture in others.items() if fixture.scope in short]
        given = _with_needs(in_use, autouse).keys() - inspect.signature(item.function).parameters
        of_plugins = [
            name
            for name in per_test
            if name in given
            and _is_installed(others[name].func)
            and ours.isdisjoint(_with_needs(in_use, [name]))
            and name not in _with_needs(in_use, [PIPELINE])
        ]
        return cls(
            shadowed=shadowed,
            ours=frozenset(ours),
            others={name: (fixture.func,) for name, fixture in others.items()},
            per_test=tuple(compat.fixture_label(n) for n in per_test if n not in of_plugins),
            per_test_of_plugins=tuple(of_plugins),
            pipeline=_with_needs(in_use, [PIPELINE]),
            varying=_with_needs(in_use, [PIPELINE, *autouse]),
            patching=_with_needs(in_use, [PIPELINE, *sorted(patching)]),
        )

    @property
    def has_pipeline(self) -> bool:
        return self.shadowed or PIPELINE in self.pipeline

    def variant(self, item: pytest.Function) -> str | None:
        if self.varying.keys().isdisjoint(item.callspec.params):
            return None
        # The placeholder's parameter has no id.
        names = [name for name in item.callspec.params if name != PIPELINE or not self.shadowed]
        ids = compat.parameter_ids(item)
        if len(names) == len(ids):
            pairs = zip(names, ids, strict=True)
            return "-".join(id_ for name, id_ in pairs if name in self.varying)
        # One call of parametrize set several names, so its id stays whole. The row's comes first.
        return "-".join(ids[1:]) or None

    def identity(self, item: pytest.Function) -> Hashable:
        """Equal for items that may share the pipeline's output."""
        return self._patching_key, _parameters(item, self.patching, self.varying)

    @cached_property
    def _patching_key(self) -> Hashable:
        return frozenset(self.patching.items())

    def fixture_key(self, item: pytest.Function) -> Hashable:
        """Equal for items that have the same fixtures around their pipeline."""
        return frozenset(self.others.items()), _parameters(item, self.others, self.pipeline)

    def own_beyond(self, other: "FixtureGraph") -> list[str]:
        """The user's fixtures that this test has, and `other` does not."""
        return [
            name
            for name, functions in self.others.items()
            if functions != other.others.get(name) and not compat.is_from_pytest(functions[-1])
        ]

    def patches_beyond(self, other: "FixtureGraph | None") -> list[str]:
        """The user's fixtures that may change the app for this test, and not for `other`."""
        known = other.patching if other else self.varying
        return [
            compat.fixture_label(name)
            for name, functions in self.patching.items()
            if name not in self.pipeline
            and functions != known.get(name)
            and not compat.is_from_pytest(functions[-1])
        ]

    def overrides(self, other: "FixtureGraph", item: pytest.Function) -> bool:
        """Whether `item` builds its pipeline with other code than `other` does."""
        shared = self.pipeline.keys() & other.pipeline.keys() - item.callspec.params.keys()
        return any(self.pipeline[name] != other.pipeline[name] for name in shared)


def _parameters(item: pytest.Function, *among: Functions) -> frozenset[object]:
    return frozenset(
        (name, type(value), value if isinstance(value, str | int | float) else id(value))
        for name, value in item.callspec.params.items()
        if any(name in functions for functions in among)
    )


def _is_installed(function: Callable[..., Any]) -> bool:
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or compat.calls_users_setup(function):
        return False
    return is_installed(Path(code.co_filename))


def _may_change_the_app(fixture: pytest.FixtureDef[Any]) -> bool:
    """A fixture of the user's that patches, or has something to undo before the session ends."""
    function = fixture.func
    if compat.is_from_pytest(function):
        return False
    undoes = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    patches = not _PATCHERS.isdisjoint([*fixture.argnames, *names])
    return patches or (undoes and fixture.scope != "session")


def _with_needs(
    definitions: Mapping[str, Sequence[pytest.FixtureDef[Any]]], roots: Iterable[str]
) -> Functions:
    found: dict[str, tuple[Callable[..., Any], ...]] = {}
    names = list(roots)
    for name in names:
        if name in definitions and name not in found and name != ROW:
            found[name] = tuple(definition.func for definition in definitions[name])
            names += [need for definition in definitions[name] for need in definition.argnames]
    return found
