"""Tells which pipeline an item runs: `rag_pipeline`, the fixtures behind it, their parameters."""

from collections.abc import Hashable

import pytest

from pytest_ragquartet.session import internals
from pytest_ragquartet.session.fixtures import PIPELINE, ROW


def pipeline_fixtures(item: pytest.Function) -> dict[str, tuple[Hashable, ...]]:
    """The functions of `rag_pipeline` and of all that it depends on, by name, nearest first."""
    definitions = internals.fixture_definitions(item)
    found: dict[str, tuple[Hashable, ...]] = {}
    names = [PIPELINE] if PIPELINE in item.fixturenames else []
    for name in names:
        if name in definitions and name not in found and name != ROW:
            found[name] = tuple(definition.func for definition in definitions[name])
            names += [need for definition in definitions[name] for need in definition.argnames]
    return found


def variant_of(item: pytest.Function, fixtures: dict[str, tuple[Hashable, ...]]) -> str | None:
    names, ids = list(item.callspec.params), internals.parameter_ids(item)
    if fixtures.keys().isdisjoint(names):
        return None
    if len(names) == len(ids):
        return "-".join(id_ for name, id_ in zip(names, ids, strict=True) if name in fixtures)
    # One call of parametrize set several names, so its id stays whole. The row's comes first.
    return "-".join(ids[1:]) or None


def pipeline_identity(item: pytest.Function, fixtures: dict[str, tuple[Hashable, ...]]) -> Hashable:
    """Equal for items whose pipelines are built by the same code from the same parameters."""
    parameters: tuple[object, ...] = tuple(
        (name, type(value), value if isinstance(value, str | int | float) else id(value))
        for name, value in item.callspec.params.items()
        if name in fixtures
    )
    return tuple(fixtures.items()), parameters
