"""Makes plain values from Python and numpy objects, and from the text that they print as."""

import ast
import json
import re
import warnings
from collections.abc import Mapping
from typing import Any

from pytest_ragquartet.golden.raw import MOST_LEVELS
from pytest_ragquartet.text import well_formed

_TOKEN = re.compile(
    r"""\s*+(?:
      (?P<value>u?'(?:[^'\\]++|\\.)*+'|u?"(?:[^"\\]++|\\.)*+"|None\b|True\b|False\b)
    | (?P<number>-?[0-9]++(?:\.[0-9]*+)?+(?:e[-+]?[0-9]++)?+(?![\w.]))
    | (?P<nan>nan\b)
    | (?P<open>[\[({]|(?:np\.\w+|array)\()
    | (?P<close>[\])}])
    | (?P<dtype>,\s*+dtype=[^)]*+)
    | (?P<mark>[,:])
    )""",
    re.VERBOSE | re.DOTALL,
)


def _as_python(text: str) -> str | None:
    """Rewrite `text` as Python source. numpy prints no commas, so they are added here."""
    source: list[str] = []
    at, depth, after_value = 0, 0, False
    while at < len(text):
        if not (token := _TOKEN.match(text, at)) or (source and not depth):
            return None
        at, kind = token.end(), token.lastgroup or ""
        word = token[kind]
        if kind == "dtype":
            continue
        if after_value and kind not in ("close", "mark"):
            source.append(",")
        if kind == "open":
            word, depth = word[-1], depth + 1
        elif kind == "close":
            depth -= 1
        elif kind == "nan":
            word = "None"
        elif kind == "number" and re.fullmatch(r"0[0-9]+", word):
            word = repr(word)
        if depth > MOST_LEVELS:
            return None
        source.append(word.replace("\n", "\\n"))
        after_value = kind not in ("open", "mark")
    return "".join(source)


def plain_value(value: object) -> Any:
    """Use lists for tuples, sets and arrays, and Python's own types for numpy's scalars."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): plain_value(each) for key, each in value.items()}
    if isinstance(value, set):
        return sorted(map(plain_value, value), key=str)
    if isinstance(value, list | tuple):
        return list(map(plain_value, value))
    return well_formed(value) if isinstance(value, str) else value


def parse_literal(text: str) -> list[Any] | dict[str, Any] | None:
    """Parse a list or an object that is written as JSON, Python or numpy. Otherwise None."""
    text = text.strip()
    if not text.startswith(("[", "{", "(", "array(")):
        return None
    try:
        try:
            value = plain_value(json.loads(text, strict=False))
        except json.JSONDecodeError:
            with warnings.catch_warnings(action="ignore"):
                value = plain_value(ast.literal_eval(_as_python(text) or ""))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list | dict) else None
