"""Knows which values are secrets, and replaces them with `[key]`.

`store.writing` does that to every file. Text that also goes elsewhere is redacted where it
arises: a pipeline's output, a judge's reply, a recorded result and our error messages.
"""

import html
import json
import os
import re
import sys
import threading
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus, unquote

import msgspec

from pytest_ragquartet.overflow import OnDisk, loaded
from pytest_ragquartet.text import shorten

T = TypeVar("T")
HIDDEN = "[key]"
# Shorter values are not hidden, because they also occur in ordinary words. The limit is lower in a
# server's error message, which often quotes the request and is never scored.
MIN_SECRET_IN_TEXT, MIN_SECRET_IN_MESSAGE = 8, 4
# For a password with a digit or a sign in it, and for a part of a secret.
_MIN_PART = 6

# These three match a name in the form that `_snake_case` gives.
_SECRET_NAME = re.compile(
    r"((?<!mon)(?<!hot)(?<!tur)keys?|tokens?|secrets?|passw(or)?ds?|passphrase|credentials?"
    r"|_(pass|pwd?|pat|creds|auth|authorization|bearer|jwt|cookie|sig|signature|salt|webhook))_"
)
_ABOUT_A_SECRET = re.compile(
    r"^_pwd_$|_(max|min|num)_|_(sort|partition|cache|public|model|object|project)_key_$"
    r"|_(file|path|dir|sock|name|user|username|email|type|method|mode|provider|backend|model"
    r"|encoding|algorithm|prefix|field|limit|budget|count|length|size|ttl|timeout|seconds|ms"
    r"|expiry|expiration|version|region|host|domain|scopes?)_$|key_header_$"
)
_NAMES_A_LOGIN = re.compile(r"api|access|private|secret|token|pass|pw|cred|auth")
_WORD = re.compile(r"[A-Z]?[a-z]{1,13}|[A-Z]{1,13}")
_FIELD_NAME = re.compile(r"[a-z]+[_.][a-z]+")
# A key in base64 may start with a slash too, but it has no dot, and has capitals among its letters.
_PATH = re.compile(
    r"(~|\.\.?|[A-Za-z]:)[/\\].*|/[a-z0-9_-]+/.*|/.*\..*|[\w./\\-]+\.(json|pem|key|txt|p12|ya?ml)"
)
_LOGIN = re.compile(r"(?<=://)(?:(?P<user>[^\s/:@]*):(?!\d+/))?(?P<secret>(?(user)\S|[^\s/?])+)@")
# As in a query, a connection string or JSON.
_NAMED_VALUE = re.compile(
    r"""(?<![\w-])(?=(?P<name>[\w-]+)(?:=|["']: *)["']?(?:Bearer |Basic )?"""
    r"""(?P<secret>[^\s&;,"']+))"""
)
_RANDOM_PARAMETER = re.compile(r"[?&][\w-]+=(?P<secret>(?=[a-zA-Z]*\d)[\w%=+]{16,})")
_TEMPLATE = re.compile(r"\$\{\w+\}|\{\{.*\}\}")
_SCHEMES = {"Bearer", "Basic"}
_CUT = re.compile(r"(\.\.\.|\u2026)")


def _snake_case(name: str) -> str:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return f"_{'_'.join(words).lower()}_"


def _is_secret_name(name: str) -> bool:
    name = _snake_case(name)
    return bool(_SECRET_NAME.search(name)) and not _ABOUT_A_SECRET.search(name)


def _is_distinctive(name: str, value: str) -> bool:
    """Whether `value` can be hidden everywhere without changing ordinary text."""
    name = _snake_case(name)
    is_password = re.search("pass|pw", name) and not value.isdigit()
    return not (
        len(value) < (_MIN_PART if is_password else MIN_SECRET_IN_TEXT)
        or any(harmless.fullmatch(value) for harmless in (_WORD, _PATH, _TEMPLATE))
        or (_FIELD_NAME.fullmatch(value) and not _NAMES_A_LOGIN.search(name))
        or (value.isdigit() and "tokens" in name)
        or ("://" in value and not re.search("webhook|secret", name))
    )


def _secrets_inside(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """The parts that are secrets by their place. Each has a name, and a group `secret`."""
    places = [
        ("password" if at["user"] is not None else "token", at) for at in _LOGIN.finditer(text)
    ]
    places += [
        (at["name"], at) for at in _NAMED_VALUE.finditer(text) if _is_secret_name(at["name"])
    ]
    return ((name, at) for name, at in places if not _TEMPLATE.fullmatch(at["secret"]))


def _secrets_of(name: str, value: str) -> Iterator[str]:
    if "HEADERS" in name:
        value = value.replace(": ", "=")
    found = [(inner, at["secret"]) for inner, at in _secrets_inside(value)]
    found += [(inner, unquote(secret)) for inner, secret in found]
    if _is_secret_name(name):
        # It may be a list of keys, a key after "Bearer", or the lines of a private key.
        parts = [part for part in re.split(r"[\s,;]+", value) if re.search(r"\d", part)]
        found += [(name, each.strip("\"'")) for each in (value, *parts)]
    yield from (secret for inner, secret in found if _is_distinctive(inner, secret))
    for login in _LOGIN.finditer(value):
        if login["user"] is not None and not _TEMPLATE.fullmatch(login["secret"]):
            pair = f"{login['user']}:{login['secret']}"
            yield b64encode(unquote(pair).encode(errors="replace")).decode()
            if not _is_distinctive("password", login["secret"]):
                # A password that is an ordinary word is hidden only in its own URL.
                yield f"{pair}@{value[login.end() :].partition('/')[0]}"


_ESCAPES: tuple[Callable[[str], str], ...] = (
    str,
    partial(quote, errors="replace"),
    partial(quote, safe="", errors="replace"),
    partial(quote_plus, errors="replace"),
    lambda text: re.sub("%[0-9A-F]{2}", lambda code: code[0].lower(), text),
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: text.replace("/", r"\/"),
    lambda text: text.replace("<", r"\u003c"),
    lambda text: repr(text)[1:-1],
    lambda text: " ".join(text.split()),
    html.escape,
    partial(html.escape, quote=False),
    lambda text: html.escape(text).replace("&#x27;", "'"),
    lambda text: html.escape(text).replace("&#x27;", "&#39;"),
)


def spellings(values: Iterable[str]) -> set[str]:
    """Each value as it is, and escaped up to twice, as in a JSON text inside an XML file."""
    return {spelling for value in values for spelling in _spellings_of(value)}


@lru_cache(maxsize=256)
def _spellings_of(value: str) -> set[str]:
    once = {escape(value) for escape in _ESCAPES}
    return {escape(each) for each in once for escape in _ESCAPES}


class _Known:
    """The secrets of this process. None is forgotten, since text outlives its variable."""

    def __init__(self) -> None:
        self.values: list[str] = []
        self.longest_first: list[str] = []
        self._lock = threading.RLock()
        # A fixture or the app may set a variable and remove it again before we could look.
        sys.addaudithook(self._hook())
        for name, value in os.environ.copy().items():
            self.add(_secrets_of(name, value.strip()))

    def _hook(self) -> Callable[[str, tuple[Any, ...]], None]:
        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            if (
                event == "os.putenv"
                and (name := os.fsdecode(arguments[0])) != "PYTEST_CURRENT_TEST"
            ):
                self.add(_secrets_of(name, os.fsdecode(arguments[1]).strip()))

        return on_event

    def add(self, secrets: Iterable[str]) -> None:
        with self._lock:
            if new := set(secrets).difference(self.values):
                self.values += new
                self.longest_first = _longest_first({*self.longest_first, *spellings(new)})


_known = cache(_Known)


def known_secrets() -> Sequence[str]:
    """In the order that they were found. From the first call on, new variables are noticed."""
    return _known().values


def add_secrets(secrets: Iterable[str]) -> None:
    _known().add(secrets)


def redacted_arguments(words: Sequence[str]) -> list[str]:
    """A command line without its secrets, however short. They are then hidden elsewhere too."""
    shown = []
    for previous, word in pairwise(["", *words]):
        flag, equals, value = word.partition("=")
        if not word.startswith("-"):
            flag, equals, value = "" if "=" in previous else previous, "", word
        # A flag that takes no value may be followed by the path of a test.
        is_path = _PATH.fullmatch(value) or os.path.lexists(value.partition("::")[0])
        name = flag if flag.startswith("--") and not is_path else ""
        add_secrets(_secrets_of(name, value))
        if value and _is_secret_name(name):
            word = f"{flag}={HIDDEN}" if equals else HIDDEN
        else:
            places = [*(at for _, at in _secrets_inside(word)), *_RANDOM_PARAMETER.finditer(word)]
            hidden = {position for at in places for position in range(*at.span("secret"))}
            word = "".join(
                letter if at not in hidden else "" if at - 1 in hidden else HIDDEN
                for at, letter in enumerate(word)
            )
        shown.append(word)
    return list(map(without_credentials, shown))


def _longest_first(secrets: Iterable[str]) -> list[str]:
    """One secret may contain another."""
    return sorted(secrets, key=lambda secret: (-len(secret), secret))


def masked(text: str, secrets: Iterable[str], shortest: int) -> str:
    for secret in _longest_first(secrets):
        if len(secret) >= shortest:
            text = text.replace(secret, HIDDEN)
    return text


def without_credentials(text: str, *, also_parts: bool = False) -> str:
    """`also_parts` hides the start or the end of a secret beside "...", as shortening leaves it.

    That is not for text which is scored: a manual may well show how all keys of a kind start.
    """
    secrets = _known().longest_first
    for secret in secrets:
        if secret in text:
            if secret.isdigit():
                text = re.sub(rf"(?<!\d)(?<!\d\.){secret}(?!\d)", HIDDEN, text)
            else:
                text = text.replace(secret, HIDDEN)
    if not also_parts or ("..." not in text and "\u2026" not in text):
        return text
    pieces = _CUT.split(text)
    secrets = [each for each in secrets if each[:_MIN_PART] in text or each[-_MIN_PART:] in text]
    for at in range(1, len(pieces), 2):
        for secret in secrets:
            pieces[at - 1] = _without_start_of(secret, pieces[at - 1])
            pieces[at + 1] = _without_end_of(secret, pieces[at + 1])
    return "".join(pieces)


def _without_start_of(secret: str, text: str) -> str:
    start = text.find(secret[:_MIN_PART], -len(secret))
    is_part = start >= 0 and secret.startswith(text[start:]) and not _WORD.fullmatch(text[start:])
    return text[:start] + HIDDEN if is_part else text


def _without_end_of(secret: str, text: str) -> str:
    end = text.rfind(secret[-_MIN_PART:], 0, len(secret)) + _MIN_PART
    is_part = end >= _MIN_PART and secret.endswith(text[:end]) and not _WORD.fullmatch(text[:end])
    return HIDDEN + text[end:] if is_part else text


def redacted(value: T, *, also_parts: bool = False) -> T:
    """A JSON value or one of our own, with the secrets hidden in every text that it holds."""
    hide = partial(without_credentials, also_parts=also_parts)
    try:
        # One search of the whole is much faster than one for each text.
        whole = msgspec.json.encode(value, enc_hook=_if_on_disk).decode()
        if hide(whole) == whole:
            return value
    except (TypeError, ValueError, RecursionError):
        pass
    hidden: T = with_each_text(value, hide)
    return hidden


def _if_on_disk(unknown: object) -> object:
    return unknown.load() if isinstance(unknown, OnDisk) else None


def with_each_text(value: Any, change: Callable[[str], str], parents: tuple[int, ...] = ()) -> Any:
    """A whole number counts as text. Objects of other kinds are kept as they are."""
    if isinstance(value := loaded(value), str | int):
        changed = change(str(value))
        return value if changed == str(value) else changed
    # A user's metadata may contain itself.
    if value is None or id(value) in parents:
        return value
    inner = partial(with_each_text, change=change, parents=(*parents, id(value)))
    if isinstance(value, Mapping):
        return {inner(name): inner(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", list if isinstance(value, list) else tuple)(
            map(inner, value)
        )
    if not type(value).__module__.startswith("pytest_ragquartet."):
        return value
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.replace(value, **inner(msgspec.structs.asdict(value)))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: inner(getattr(value, f.name)) for f in fields(value)})
    return value


# A gateway may take its key under any name, so every other header counts as secret.
_PUBLIC_HEADER = re.compile(
    r"host|accept.*|connection|content-.*|user-agent|x-stainless-.*|anthropic-version", re.I
)
# Also catches a key that the server has masked in part.
_KEY_SHAPED = re.compile(r"\bsk-[\w*-]{6,}")


def secrets_in(headers: Mapping[str, object]) -> list[str]:
    return [
        part
        for name, value in headers.items()
        if isinstance(value, str) and not _PUBLIC_HEADER.fullmatch(name)
        for part in value.split()
        if part not in _SCHEMES
    ]


def redacted_line(text: str, secrets: Iterable[str]) -> str:
    """One short line. Secrets are hidden before it is cut, so that no part of one is left."""
    return shorten(_KEY_SHAPED.sub(HIDDEN, masked(text, secrets, MIN_SECRET_IN_MESSAGE)), 300)
