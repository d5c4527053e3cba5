"""A custom task's schema is read as JSON Schema 2020-12."""

import pytest

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.json_schema import checker

NUMBER = {"type": "integer"}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"prefixItems": [NUMBER]}, [1], ["a"]),
        ({"items": {"prefixItems": [NUMBER], "items": False}}, [[1]], [[1, 2]]),
        ({"$defs": {"n": NUMBER}, "items": {"$ref": "#/$defs/n", "maximum": 1}}, [1], [5]),
        ({"properties": {"a": {"dependentRequired": {"b": ["c"]}}}}, {"a": {}}, {"a": {"b": 1}}),
        ({"additionalProperties": {"unevaluatedProperties": False}}, {"a": {}}, {"a": {"b": 1}}),
        ({"additionalProperties": NUMBER}, {1.5: 1}, {1.5: "a"}),
        ({"enum": [0, 1]}, 1, True),
        ({"type": "string", "pattern": "^a$"}, "a\n", "b"),
    ],
)
def test_each_rule_holds(schema, good, bad):
    check = checker(schema)
    assert check(good) is None
    assert " at $" in check(bad)


def test_no_url_is_fetched(judge):
    with pytest.raises(RowError, match=r"refers to .*/other.json.*\n.*\$defs"):
        checker({"$ref": f"{judge.url}/other.json"})(1)
