"""Keeps what a request carried out of messages and reports: services quote what they were sent."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

import httpx2

from pytest_ragquartet.pipelines.http.request import Request
from pytest_ragquartet.redaction import masked
from pytest_ragquartet.settings import Endpoint
from pytest_ragquartet.settings.templates import FIELDS, fields_in, slots_in

_KEY_LIKE = re.compile(
    r"(key|api.?keys|token|secrets?|passw(or)?d|passphrase|auth|authorization|bearer|jwt|cookie"
    r"|credentials?|sig|signature)(?![a-z])",
    re.IGNORECASE,
)
# Beside a key, these say how to use it, in words that a chunk may well hold.
_ABOUT_A_KEY = frozenset({"type", "kind", "scheme", "method", "provider"})
# Hiding anything shorter would only garble the text.
_SHORTEST_IN_A_MESSAGE, _SHORTEST_IN_A_REPLY = 4, 8


class Secrets:
    """A message hides every variable. An answer or a chunk hides only those that are keys.

    The name of an index or a tenant may well occur in a chunk, which must be scored as it is.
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
        self._keys = _spellings(keys)
        self._all = self._keys | _spellings(variables.values())

    def in_message(self, text: str) -> str:
        return masked(text, self._all, _SHORTEST_IN_A_MESSAGE)

    def in_reply(self, text: str) -> str:
        return masked(text, self._keys, _SHORTEST_IN_A_REPLY)


def _is_key(name: str) -> bool:
    return _KEY_LIKE.search(name) is not None


def _under_keys(template: object, sent: Any, is_key: bool = False) -> Iterator[tuple[object, str]]:
    """Each value of the body that lies under a key's name, as it was written and as it was sent."""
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


def _spellings(values: Iterable[str]) -> set[str]:
    return {
        spelling
        for value in values
        for spelling in (
            value,
            quote(value, safe="", errors="replace"),
            quote_plus(value, errors="replace"),
            json.dumps(value)[1:-1],
            json.dumps(value)[1:-1].replace("/", r"\/"),
        )
    }
