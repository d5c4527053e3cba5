"""Lists and objects written into a cell: as JSON, or as Python or numpy print them."""

import ast
import json
import re
import warnings
from typing import Any

from pytest_ragquartet.golden.raw import MOST_LEVELS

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
    """numpy leaves the commas out, and Python would join its strings into one."""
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


def _plain(value: object) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, set):
        return sorted(map(_plain, value), key=str)
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else value


def literal(text: str) -> list[Any] | dict[str, Any] | None:
    """The list or object that `text` spells, if it spells one."""
    text = text.strip()
    if not text.startswith(("[", "{", "(", "array(")):
        return None
    try:
        try:
            value = _plain(json.loads(text, strict=False))
        except json.JSONDecodeError:
            with warnings.catch_warnings(action="ignore"):
                value = _plain(ast.literal_eval(_as_python(text) or ""))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list | dict) else None
