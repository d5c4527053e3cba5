"""Builds a row's request from the endpoint's templates, and finds the secrets that it holds."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2

from pytest_ragquartet.errors import RowError, RunStopped
from pytest_ragquartet.model import Case
from pytest_ragquartet.pipelines.asking import no_history_input
from pytest_ragquartet.pipelines.frameworks import with_question
from pytest_ragquartet.redaction import (
    MIN_SECRET_IN_MESSAGE,
    MIN_SECRET_IN_TEXT,
    masked,
    spellings,
    with_each_text,
)
from pytest_ragquartet.settings import Endpoint
from pytest_ragquartet.settings.templates import FIELDS, ROW_PREFIX, SLOT, fields_in, slots_in
from pytest_ragquartet.text import listing, suggestion, well_formed

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_AFTER_A_PASSWORD = re.compile(r"[^/?]*@")
_KEY_LIKE = re.compile(
    r"(key|api.?keys|token|secrets?|passw(or)?d|passphrase|auth|authorization|bearer|jwt|cookie"
    r"|credentials?|sig|signature)(?![a-z])",
    re.IGNORECASE,
)
# These fields describe a key. Their values are ordinary words, not secrets.
_ABOUT_A_KEY = frozenset({"type", "kind", "scheme", "method", "provider"})
_HISTORY_FIELDS = frozenset({"history", "messages", f"{ROW_PREFIX}history"})


class Request(NamedTuple):
    url: httpx2.URL
    headers: httpx2.Headers
    content: bytes | None


def read_variables(endpoint: Endpoint, environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that are set. An empty one is unset: CI gives that for a withheld secret."""
    slots = [s for s in slots_in([endpoint.url, endpoint.headers, endpoint.body]) if s["variable"]]
    values = {slot["variable"]: environment.get(slot["variable"], "").strip() for slot in slots}
    missing = {s["variable"] for s in slots if not values[s["variable"]] and s["default"] is None}
    if missing:
        raise RunStopped(
            f"The pipeline needs {listing(sorted(missing))} from the environment.\n"
            "Set each, or give it a default, as in ${NAME:-default}."
        )
    return {name: value for name, value in values.items() if value}


def build_request(endpoint: Endpoint, case: Case, variables: Mapping[str, str]) -> Request:
    fields = fields_in([endpoint.url, endpoint.headers, endpoint.body])
    if case.history and _HISTORY_FIELDS.isdisjoint(fields):
        raise no_history_input('Put "{{history}}" or "{{messages}}" in the pipeline\'s body')
    filler = _Filler(case, variables)
    headers = httpx2.Headers({"Accept": "application/json"})
    content = None
    if endpoint.body is not None:
        headers["Content-Type"] = "application/json"
        content = json.dumps(filler.value(endpoint.body), default=str).encode()
    headers.update({name: filler.header(name, text) for name, text in endpoint.headers.items()})
    try:
        url = httpx2.URL(SLOT.sub(filler.in_a_url, endpoint.url))
    except (httpx2.InvalidURL, ValueError):
        # The library's message would quote the URL.
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65_535:
        raise (RowError if "{{" in endpoint.url else RunStopped)(
            f"{endpoint.name} is not a valid URL once it is filled in.\n"
            "It must start with http:// or https://, and be under 65,536 characters."
        )
    return Request(url, headers, content)


class _Filler:
    """Fills templates in one pass, so that a value is never read as a template."""

    def __init__(self, case: Case, variables: Mapping[str, str]) -> None:
        self._case = case
        self._variables = variables

    def _slot(self, slot: re.Match[str]) -> object:
        if slot["variable"]:
            return self._variables.get(slot["variable"], slot["default"])
        case, name = self._case, slot["field"]
        history = [dict(turn) for turn in case.history]
        own = {"id": case.id, "question": case.question, "history": history}
        if not name.startswith(ROW_PREFIX):
            return own.get(name, with_question(history, case.question))
        row, name = {**case.metadata, **own, "tags": list(case.tags)}, name.removeprefix(ROW_PREFIX)
        if name not in row:
            raise RowError(f'The row has no "{name}" to fill {slot[0]}. {suggestion(name, row)}')
        return row[name]

    def _text(self, slot: re.Match[str]) -> str:
        value = self._slot(slot)
        return well_formed(value) if isinstance(value, str) else json.dumps(value, default=str)

    def value(self, template: object) -> object:
        """If a string is exactly one slot, the value keeps its own type."""
        if isinstance(template, Mapping):
            return {key: self.value(part) for key, part in template.items()}
        if isinstance(template, list):
            return [self.value(part) for part in template]
        if not isinstance(template, str):
            return template
        whole = SLOT.fullmatch(template)
        return self._slot(whole) if whole else SLOT.sub(self._text, template)

    def header(self, name: str, template: str) -> str:
        text = SLOT.sub(self._text, template).strip()
        if _CONTROL.search(text) or not text.isascii():
            raise (RowError if "{{" in template else RunStopped)(
                f"The pipeline's header {name} holds a line break or a character outside ASCII."
            )
        return text

    def in_a_url(self, slot: re.Match[str]) -> str:
        """Escapes the value, except for a variable that may hold the host or the path."""
        before, after = slot.string[: slot.start()], slot.string[slot.end() :]
        is_value = slot["field"] or "?" in before or (before and _AFTER_A_PASSWORD.match(after))
        return quote(self._text(slot), safe="") if is_value else self._text(slot)


class Secrets:
    """Hides every variable in an error message, but only keys in the service's reply.

    Other values, such as an index name, may occur in a chunk, which must be scored unchanged.
    """

    def __init__(self, endpoint: Endpoint, request: Request, variables: Mapping[str, str]) -> None:
        url = request.url
        named = [*variables.items(), *url.params.multi_items(), *request.headers.items()]
        keys = {value for name, value in named if _is_key(name)}
        in_body = list(_under_keys(endpoint.body, json.loads(request.content or "null")))
        # A `cache_key` made of the question is no secret, and an answer may repeat it.
        keys |= {sent for template, sent in in_body if not set(fields_in(template)) & set(FIELDS)}
        keys |= _slots_for_keys(endpoint, [template for template, _ in in_body], variables)
        keys |= {key.split()[-1] for key in keys if key.strip()} | _login(url)
        self._keys = spellings(keys)
        self._all = self._keys | spellings(variables.values())

    def in_message(self, text: str) -> str:
        return masked(text, self._all, MIN_SECRET_IN_MESSAGE)

    def in_reply(self, value: Any) -> Any:
        """Hides the keys everywhere in a JSON value."""
        return with_each_text(value, lambda text: masked(text, self._keys, MIN_SECRET_IN_TEXT))


def _is_key(name: str) -> bool:
    return _KEY_LIKE.search(name) is not None


def _under_keys(template: object, sent: Any, is_key: bool = False) -> Iterator[tuple[object, str]]:
    """The template and the sent value of each body field that is named like a key."""
    if isinstance(template, Mapping):
        for name, part in template.items():
            is_secret = _is_key(name) or (is_key and name.lower() not in _ABOUT_A_KEY)
            yield from _under_keys(part, sent[name], is_secret)
    elif isinstance(template, list):
        for part, filled in zip(template, sent, strict=True):
            yield from _under_keys(part, filled, is_key)
    elif is_key and type(sent) in (str, int):
        yield template, str(sent)


def _slots_for_keys(
    endpoint: Endpoint, in_body: list[object], variables: Mapping[str, str]
) -> set[str]:
    """A service may quote a slot's value without the text around it."""
    in_headers = [template for name, template in endpoint.headers.items() if _is_key(name)]
    everywhere = slots_in([endpoint.url, endpoint.headers, endpoint.body])
    named = [slot for slot in everywhere if _is_key(slot["variable"] or "")]
    slots = (*slots_in([in_headers, in_body]), *named)
    return {variables.get(slot["variable"], slot["default"] or "") for slot in slots}


def _login(url: httpx2.URL) -> set[str]:
    if not url.userinfo:
        return set()
    basic = b64encode(f"{url.username}:{url.password}".encode()).decode()
    return {url.password or url.username, basic}
