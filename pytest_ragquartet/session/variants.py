"""Tells which pipeline an item runs, from its fixtures and their parameters."""

import inspect
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pytest

from pytest_ragquartet.session import internals
from pytest_ragquartet.session.fixtures import PIPELINE, ROW

# The functions that define each fixture, by its name.
Functions = Mapping[str, tuple[Hashable, ...]]
_PATCHERS = frozenset({"monkeypatch", "mocker"})


@dataclass(frozen=True)
class Wiring:
    """The fixtures of a test function that decide what its pipeline does."""

    # `rag_pipeline` and all that it depends on, nearest first.
    pipeline: Functions
    # Those and the autouse fixtures: their parameters make variants.
    varying: Functions
    # The pipeline's, and the others that may change the app under it.
    acting: Functions

    @classmethod
    def of(cls, item: pytest.Function) -> "Wiring":
        in_use = internals.fixture_definitions(item)
        autouse = [name for name, chain in in_use.items() if internals.is_autouse(chain[-1])]
        acting = [name for name, chain in in_use.items() if _may_change_the_app(chain[-1])]
        return cls(
            pipeline=_with_needs(item, [PIPELINE]),
            varying=_with_needs(item, [PIPELINE, *autouse]),
            acting=_with_needs(item, [PIPELINE, *sorted(acting)]),
        )

    def variant(self, item: pytest.Function) -> str | None:
        names, ids = list(item.callspec.params), internals.parameter_ids(item)
        if self.varying.keys().isdisjoint(names):
            return None
        if len(names) == len(ids):
            pairs = zip(names, ids, strict=True)
            return "-".join(id_ for name, id_ in pairs if name in self.varying)
        # One call of parametrize set several names, so its id stays whole. The row's comes first.
        return "-".join(ids[1:]) or None

    def identity(self, item: pytest.Function) -> Hashable:
        """Equal for items that may share the pipeline's output."""
        parameters: frozenset[object] = frozenset(
            (name, type(value), value if isinstance(value, str | int | float) else id(value))
            for name, value in item.callspec.params.items()
            if name in self.acting or name in self.varying
        )
        return frozenset(self.acting.items()), parameters

    def overrides(self, other: "Wiring", item: pytest.Function) -> bool:
        """Whether `item` builds its pipeline with other code than `other` does."""
        shared = self.pipeline.keys() & other.pipeline.keys() - item.callspec.params.keys()
        return any(self.pipeline[name] != other.pipeline[name] for name in shared)


def _may_change_the_app(fixture: pytest.FixtureDef[Any]) -> bool:
    """A fixture of the user's that patches, or has something to undo before the session ends."""
    function = fixture.func
    if function.__module__.startswith(("_pytest.", "pytest_", "anyio.")):
        return False
    undoes = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    return not _PATCHERS.isdisjoint(fixture.argnames) or (undoes and fixture.scope != "session")


def _with_needs(item: pytest.Function, roots: Iterable[str]) -> Functions:
    definitions = internals.fixture_definitions(item)
    found: dict[str, tuple[Hashable, ...]] = {}
    names = list(roots)
    for name in names:
        if name in definitions and name not in found and name != ROW:
            found[name] = tuple(definition.func for definition in definitions[name])
            names += [need for definition in definitions[name] for need in definition.argnames]
    return found
