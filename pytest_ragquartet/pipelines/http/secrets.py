"""Keeps what a request carried out of messages and reports: services quote what they were sent."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from urllib.parse import quote, quote_plus

import httpx2

from pytest_ragquartet.credentials import masked
from pytest_ragquartet.pipelines.http.request import Request
from pytest_ragquartet.settings import Endpoint
from pytest_ragquartet.settings.templates import slots_in

_KEY_LIKE = re.compile(
    r"(key|token|secret|password|auth|authorization|cookie|credentials?|sig|signature)(?![a-z])",
    re.IGNORECASE,
)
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
        keys |= {variables.get(name, "") for name in _variables_for_keys(endpoint)}
        keys |= {key.split()[-1] for key in keys if key.strip()} | _login(url)
        self._keys = _spellings(keys)
        self._all = self._keys | _spellings(variables.values())

    def in_message(self, text: str) -> str:
        return masked(text, self._all, _SHORTEST_IN_A_MESSAGE)

    def in_reply(self, text: str) -> str:
        return masked(text, self._keys, _SHORTEST_IN_A_REPLY)


def _is_key(name: str) -> bool:
    return _KEY_LIKE.search(name) is not None


def _variables_for_keys(endpoint: Endpoint) -> set[str]:
    body = endpoint.body if isinstance(endpoint.body, Mapping) else {}
    templates = [part for name, part in (*endpoint.headers.items(), *body.items()) if _is_key(name)]
    return {slot["variable"] for slot in slots_in(templates) if slot["variable"]}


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
