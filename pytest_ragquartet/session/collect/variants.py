"""Tells which pipeline an item runs, from its fixtures and their parameters."""

import inspect
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pytest

from pytest_ragquartet.session import compat
from pytest_ragquartet.session.fixtures import PIPELINE, ROW

# The functions that define each fixture, by its name.
Functions = Mapping[str, tuple[Hashable, ...]]
_PATCHERS = frozenset({"monkeypatch", "mocker"})


@dataclass(frozen=True)
class FixtureGraph:
    """The fixtures of a test function that decide what its pipeline does."""

    # `rag_pipeline` and all that it depends on, nearest first.
    pipeline: Functions
    # Those and the autouse fixtures: their parameters make variants.
    varying: Functions
    # The pipeline's, and the others that may change the app under it.
    acting: Functions
    # Our fixtures that it asks for, and all the others that are not mere parameters.
    ours: frozenset[str]
    others: Functions
    # Those of the others that are set up for each test.
    per_test: tuple[str, ...]
    # Whether settings name the pipeline, so that `rag_pipeline` is a mere stand-in.
    shadowed: bool

    @classmethod
    def of(cls, item: pytest.Function, *, shadowed: bool) -> "FixtureGraph":
        in_use = dict(compat.fixture_definitions(item))
        if shadowed:
            in_use.pop(PIPELINE, None)
        autouse = [name for name, chain in in_use.items() if compat.is_autouse(chain[-1])]
        acting = [name for name, chain in in_use.items() if _may_change_the_app(chain[-1])]
        ours = {name for name, chain in in_use.items() if ROW in chain[-1].argnames}
        others = {
            name: chain[-1]
            for name, chain in in_use.items()
            if name != ROW and name not in ours and not compat.is_plain_parameter(chain[-1])
        }
        # Outside a class, a class-scoped fixture lasts for one test.
        short = ("function",) if item.cls else ("function", "class")
        return cls(
            shadowed=shadowed,
            ours=frozenset(ours),
            others={name: (fixture.func,) for name, fixture in others.items()},
            per_test=tuple(name for name, fixture in others.items() if fixture.scope in short),
            pipeline=_with_needs(in_use, [PIPELINE]),
            varying=_with_needs(in_use, [PIPELINE, *autouse]),
            acting=_with_needs(in_use, [PIPELINE, *sorted(acting)]),
        )

    def variant(self, item: pytest.Function) -> str | None:
        if self.varying.keys().isdisjoint(item.callspec.params):
            return None
        # The stand-in's parameter has no id.
        names = [name for name in item.callspec.params if name != PIPELINE or not self.shadowed]
        ids = compat.parameter_ids(item)
        if len(names) == len(ids):
            pairs = zip(names, ids, strict=True)
            return "-".join(id_ for name, id_ in pairs if name in self.varying)
        # One call of parametrize set several names, so its id stays whole. The row's comes first.
        return "-".join(ids[1:]) or None

    def identity(self, item: pytest.Function) -> Hashable:
        """Equal for items that may share the pipeline's output."""
        return self._acting_key, _parameters(item, self.acting, self.varying)

    @cached_property
    def _acting_key(self) -> Hashable:
        return frozenset(self.acting.items())

    def circumstances(self, item: pytest.Function) -> Hashable:
        """Equal for items that have the same fixtures around their pipeline."""
        return frozenset(self.others.items()), _parameters(item, self.others, self.pipeline)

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


def _may_change_the_app(fixture: pytest.FixtureDef[Any]) -> bool:
    """A fixture of the user's that patches, or has something to undo before the session ends."""
    function = fixture.func
    if function.__module__.startswith(("_pytest.", "pytest_", "anyio.")):
        return False
    undoes = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    return not _PATCHERS.isdisjoint(fixture.argnames) or (undoes and fixture.scope != "session")


def _with_needs(
    definitions: Mapping[str, Sequence[pytest.FixtureDef[Any]]], roots: Iterable[str]
) -> Functions:
    found: dict[str, tuple[Hashable, ...]] = {}
    names = list(roots)
    for name in names:
        if name in definitions and name not in found and name != ROW:
            found[name] = tuple(definition.func for definition in definitions[name])
            names += [need for definition in definitions[name] for need in definition.argnames]
    return found
