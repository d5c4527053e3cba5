"""The `pipeline` setting: a keyword, `module:callable`, a URL or an endpoint's table."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.settings.templates import SLOT, check_slots, fields_in
from pytest_ragquartet.settings.values import (
    Readers,
    read_choice,
    read_keys,
    read_seconds,
    read_table,
    read_text,
    wrong,
)
from pytest_ragquartet.text import shorten

FIXTURE, RECORDED = "fixture", "recorded"

_DOTTED = r"(?!\d)\w+(?:\.(?!\d)\w+)*"
_TARGET = re.compile(rf"({_DOTTED}):({_DOTTED})")
_URL_START = re.compile(r"https?://|\$\{", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True)
class Target:
    """`module:attribute`, where both may be dotted."""

    module: str
    attribute: str

    @property
    def name(self) -> str:
        return f"{self.module}:{self.attribute}"


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """An HTTP pipeline, with its variables not yet filled in. The last five fields are JMESPath."""

    url: str = field(repr=False)
    method: str = "POST"
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: object = field(default=None, repr=False)
    timeout: float | None = None
    stream_answer: str | None = None
    answer: str | None = None
    contexts: str | None = None
    context_text: str | None = None
    context_id: str | None = None
    context_doc_id: str | None = None

    @property
    def name(self) -> str:
        url = SLOT.sub(lambda slot: f"${{{slot[1]}}}" if slot["variable"] else slot[0], self.url)
        return f"{self.method} {public_url(url)}"


def public_url(url: str) -> str:
    """The URL without the parts that can hold secrets: the user, the password and the query."""
    return re.sub(r"(?<=//)[^?]*@|[?#].*", "", url, flags=re.DOTALL)


# The next three functions never show the value in an error, because it may hold a secret.
def _url(where: str, value: object) -> str:
    if not isinstance(value, str) or not _URL_START.match(value.strip()):
        raise SetupError(f"{where} must start with http://, https:// or a ${{VARIABLE}}.")
    check_slots(where, value)
    return value.strip()


def _headers(where: str, value: object) -> Mapping[str, str]:
    if not isinstance(value, Mapping) or not all(
        _HEADER_NAME.fullmatch(name) and isinstance(text, str) for name, text in value.items()
    ):
        raise SetupError(
            f'{where} must be a table of strings, such as {{ Authorization = "Bearer ${{KEY}}" }}.'
        )
    check_slots(where, value)
    return value


def _body(where: str, value: object) -> object:
    if not isinstance(value, Mapping | list):
        raise SetupError(f'{where} must be a table, such as {{ query = "{{{{question}}}}" }}.')
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        raise SetupError(
            f"{where} holds a date, nan or inf, which JSON lacks. Use quotes."
        ) from None
    check_slots(where, value)
    return value


def _expression(where: str, value: object) -> str:
    import jmespath

    expression = read_text(where, value)
    try:
        jmespath.compile(expression)
    except (ValueError, RecursionError):
        raise wrong(where, 'a JMESPath expression, such as "data.sources"', value) from None
    return expression


_READERS: Readers = {
    "url": _url,
    "method": partial(read_choice, choices=("GET", "POST", "PUT")),
    "headers": _headers,
    "body": _body,
    "timeout": read_seconds,
    "stream_answer": partial(read_choice, choices=("join", "last")),
    "answer": _expression,
    "contexts": _expression,
    "context_text": _expression,
    "context_id": _expression,
    "context_doc_id": _expression,
}


def _endpoint(where: str, table: object) -> Endpoint:
    values = read_keys(where, table, _READERS)
    if "url" not in values:
        raise SetupError(f'{where} needs a "url".')
    if "body" not in values and fields_in(values["url"]):
        values.setdefault("method", "GET")
    elif values.get("method") != "GET":
        values.setdefault("body", {"question": "{{question}}"})
    return _checked(where, Endpoint(**values))


def _checked(where: str, endpoint: Endpoint) -> Endpoint:
    if endpoint.method == "GET" and endpoint.body is not None:
        raise SetupError(f'{where}: GET has no body. End the url with "?q={{{{question}}}}".')
    if {"question", "messages", "id"}.isdisjoint(fields_in([endpoint.url, endpoint.body])):
        raise SetupError(
            f"{where} never sends the question. Put {{{{question}}}} in the body or the url."
        )
    return endpoint


def read_pipeline(where: str, value: object, replacing: object = None) -> str | Target | Endpoint:
    """If `value` is a URL and `replacing` is an endpoint, only the endpoint's URL changes."""
    if not isinstance(value, str):
        return _endpoint(where, read_table(where, value))
    name = value.strip()
    if name.lower() in (FIXTURE, RECORDED):
        return name.lower()
    if _URL_START.match(name):
        if isinstance(replacing, Endpoint):
            return _checked(where, replace(replacing, url=_url(where, name)))
        return _endpoint(where, {"url": name})
    if target := _TARGET.fullmatch(name):
        return Target(*target.groups())
    raise SetupError(
        f'{where} must be "{FIXTURE}", "{RECORDED}", a name such as "my_app.rag:ask" or a URL that '
        f"starts with http:// or https://, not {shorten(repr(public_url(name)), 60)}."
    )
