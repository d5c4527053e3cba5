"""Reads YAML. It needs the `yaml` extra."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import yaml

from pytest_ragquartet.golden.fields_setting import FieldMapping
from pytest_ragquartet.golden.raw import (
    MEGABYTE,
    MOST_LEVELS,
    TOO_DEEP,
    Entries,
    Unreadable,
    check_rows,
    check_size,
    text_lines,
)
from pytest_ragquartet.golden.readers.documents import document_rows
from pytest_ragquartet.text import shorten

if TYPE_CHECKING:
    _Safe = yaml.SafeLoader
else:
    _Safe = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

MOST_BYTES = 50 * MEGABYTE
# The size counted for each value on top of its text, so that aliases of empty lists count too.
_VALUE_SIZE = 20
_TAG = "tag:yaml.org,2002:"
# Only these forms are converted, and the rest stays text. YAML's own rules would turn the id 010
# into 8, the version 1.10 into 1.1 and the answer "no" into false.
_PLAIN_VALUES = {
    "null": "~|null|Null|NULL|",
    "merge": "<<",
    "bool": "true|false",
    "int": "0|-?[1-9][0-9]{0,17}",
    "float": r"-?(0|[1-9][0-9]{0,6})\.[0-9]{0,3}[1-9]",
}


class _Loader(_Safe):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(_TAG + tag, re.compile(rf"({form})\Z")) for tag, form in _PLAIN_VALUES.items()]
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.lines: dict[int, int] = {}
        self._checked: set[yaml.Node] = set()

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Look for repeated keys only once: after a `<<` merge, a key may appear twice.
        if node not in self._checked:
            self._checked.add(node)
            seen = set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode) and key.tag != _TAG + "merge":
                    if key.value in seen:
                        raise Unreadable(
                            f'"{key.value}" is given twice. Remove it, or start a row with "-".',
                            key.start_mark.line + 1,
                        )
                    seen.add(key.value)
                    key.tag = _TAG + "str"
        super().flatten_mapping(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        value = super().construct_object(node, deep)
        if isinstance(value, dict):
            self.lines[id(value)] = node.start_mark.line + 1
        return value


def _rows_in_first_list(text: str) -> int:
    """Count by the dashes, which is far quicker than parsing."""
    if not (first := re.search(r"^( *)-\s", text, re.MULTILINE)):
        return 0
    end = re.compile(rf"\n(?!{first[1]}[- ]| *[#\n])").search(text, first.start())
    return 1 + text.count(f"\n{first[1]}- ", first.start(), end.start() if end else None)


def _check_limits(text: str) -> None:
    """Check the rows, the depth and the size that aliases expand to, before any value is built."""
    anchors: dict[str | None, tuple[int, int]] = {}
    # For each open collection: its anchor, its size so far, the levels below it, its items.
    opened: list[list[Any]] = [[None, 0, 0, 0]]
    repeated = 0
    for event in yaml.parse(text, _Loader):
        line = event.start_mark.line + 1 if event.start_mark else None
        anchor, size, levels = None, 0, 0
        if isinstance(event, yaml.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            opened.append([event.anchor, _VALUE_SIZE, 0, 0])
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size, levels, _ = opened.pop()
            levels += 1
        elif isinstance(event, yaml.ScalarEvent):
            anchor, size = event.anchor, _VALUE_SIZE + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise Unreadable(f"*{event.anchor} names no anchor that ends above it.", line)
            size, levels = anchors[event.anchor]
            repeated += size
            check_size(repeated, MOST_BYTES, "what the aliases of this file repeat")
        if len(opened) - 1 + levels > MOST_LEVELS:
            raise Unreadable(TOO_DEEP, line)
        anchors[anchor] = size, levels
        opened[-1][1] += size
        opened[-1][3] += levels > 0
        check_rows(opened[-1][3])
        opened[-1][2] = max(opened[-1][2], levels)


def read_yaml(path: Path, field_map: FieldMapping) -> Entries:
    text = "".join(text_lines(path, MOST_BYTES))
    check_rows(_rows_in_first_list(text))
    documents = []
    try:
        _check_limits(text)
        loader = _Loader(text)
        while loader.check_data():  # type: ignore[no-untyped-call]
            if (document := loader.get_data()) is not None:
                documents.append(document)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        if "nesting depth" in str(error.problem):
            raise Unreadable(TOO_DEEP, line) from None
        cure = 'Indent with spaces, and put quotes around text that holds ": ".'
        raise Unreadable(f"not valid YAML ({error.problem}). {cure}", line) from None
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
        # The last three come from a value that does not fit its tag, such as `!!int x`.
        raise Unreadable(
            f"not valid YAML ({shorten(str(error), 120)}). Correct the syntax."
        ) from None
    rows = [row for each in documents for row in (each if isinstance(each, list) else [each])]
    yield from document_rows(documents[0] if len(documents) == 1 else rows, loader.lines, field_map)
