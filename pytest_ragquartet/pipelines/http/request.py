"""Fills an endpoint's templates, in one pass, so that no value is ever read as a template."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

import httpx2

from pytest_ragquartet.errors import RowError, RunStopped
from pytest_ragquartet.model import Case
from pytest_ragquartet.settings import Endpoint
from pytest_ragquartet.settings.templates import ROW_PREFIX, SLOT, slots_in
from pytest_ragquartet.text import listing, suggestion, well_formed

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_AFTER_A_PASSWORD = re.compile(r"[^/?]*@")


class Request(NamedTuple):
    url: httpx2.URL
    headers: httpx2.Headers
    content: bytes | None


def read_variables(endpoint: Endpoint, environment: Mapping[str, str]) -> dict[str, str]:
    """Those that are set. CI gives a secret that it withholds as an empty string."""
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
            return own.get(name, [*history, {"role": "user", "content": case.question}])
        row, name = {**case.metadata, **own, "tags": list(case.tags)}, name.removeprefix(ROW_PREFIX)
        if name not in row:
            raise RowError(f'The row has no "{name}" to fill {slot[0]}. {suggestion(name, row)}')
        return row[name]

    def _text(self, slot: re.Match[str]) -> str:
        value = self._slot(slot)
        return well_formed(value) if isinstance(value, str) else json.dumps(value, default=str)

    def value(self, template: object) -> object:
        """A string that is one slot and no more takes the value's own type."""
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
        """A variable may hold a host or a path, unless it stands in the query or for a login."""
        before, after = slot.string[: slot.start()], slot.string[slot.end() :]
        is_value = slot["field"] or "?" in before or (before and _AFTER_A_PASSWORD.match(after))
        return quote(self._text(slot), safe="") if is_value else self._text(slot)
