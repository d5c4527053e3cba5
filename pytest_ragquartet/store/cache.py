"""The replies of the judge and of the user's model, one small JSON file each, made to be committed.

A file is named `KEY-CONTENT.json`, after the hashes of its request and of itself. So git
branches never conflict. If two of them stored the same request, the first name in order is used.
"""

import contextlib
import json
import os
import tempfile
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pytest_ragquartet.codec import UNREADABLE, encode, too_new
from pytest_ragquartet.errors import BadReply, RowError, RunStopped
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.store.writing import write_json
from pytest_ragquartet.tasks import Task

T = TypeVar("T")
FORMAT = 1
_ENTRIES = "??/*.json"
# A key has these parts besides the task's inputs, so no input may have one of these names.
KEY_PARTS = ("task", "judge", "judge_label", "prompt", "sample")
_NOT_GIVEN = digest(None)


@dataclass(frozen=True)
class Fingerprint:
    """All that decides a reply and nothing else. Each text is there as a digest."""

    parts: Mapping[str, Any]
    key: str

    @classmethod
    def of(
        cls, task: Task[Any], judge: str, label: str | None, recipe_digest: str, sample: int = 0
    ) -> "Fingerprint":
        inputs = {name: digest(value) for name, value in encode(task).items()}
        asked = {"task": task.kind, "judge": judge, "judge_label": label, "prompt": recipe_digest}
        return cls.from_parts({**asked, **inputs, "sample": sample})

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> "Fingerprint":
        return cls(parts, digest(parts))

    @property
    def subject(self) -> object:
        """Finds the earlier version of a request that missed the cache. None if nothing can."""
        found = (self.parts.get(name) for name in ("question", "claims", "arguments"))
        about = next((part for part in found if part not in (None, _NOT_GIVEN)), None)
        return about and (self.parts.get("task"), about)

    def differences(self, other: "Fingerprint") -> list[str]:
        return [
            name
            for name in {**self.parts, **other.parts}
            if self.parts.get(name) != other.parts.get(name)
        ]


@dataclass(frozen=True)
class Entry(Generic[T]):
    reply: T
    # Whether the provider's own endpoint gave it. None for the user's own model.
    official: bool | None


class Pruned(NamedTuple):
    removed: int
    unreadable: list[Path]


def _file_name(key: str, content: object) -> str:
    return f"{key}-{digest(content)[:8]}.json"


def _load(path: str | Path) -> Any:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return json.loads(file.readall())


def _intact_request(path: Path) -> Fingerprint | None:
    with contextlib.suppress(*UNREADABLE):
        content = _load(path)
        request = Fingerprint.from_parts(dict(content["request"]))
        if content["format"] <= FORMAT and path.name == _file_name(request.key, content):
            return request
    return None


class ReplyCache:
    """Each subfolder is listed once, so what another process adds later goes unseen."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Plain names, since `Path` objects would take most of a cached run's time here.
        self._listings: dict[str, list[str]] = {}
        # The pipeline's threads use it too.
        self._lock = threading.RLock()
        self._used: set[str] = set()

    def _path(self, name: str) -> str:
        return f"{self.folder}{os.sep}{name[:2]}{os.sep}{name}"

    def _listing(self, key: str) -> list[str]:
        """The sorted names in the key's subfolder."""
        subfolder = key[:2]
        if subfolder not in self._listings:
            self._listings[subfolder] = []
            with contextlib.suppress(OSError):
                names = os.listdir(self.folder / subfolder)  # noqa: PTH208
                self._listings[subfolder] = sorted(name for name in names if name.endswith(".json"))
        return self._listings[subfolder]

    def _span(self, key: str) -> slice:
        listing = self._listing(key)
        # "." is the character after "-".
        return slice(bisect_left(listing, f"{key}-"), bisect_left(listing, f"{key}."))

    def _names(self, key: str) -> list[str]:
        with self._lock:
            return self._listing(key)[self._span(key)]

    def was_used(self, request: Fingerprint) -> bool:
        """Whether this run has read or written the request's entry."""
        return not self._used.isdisjoint(self._names(request.key))

    def get(self, request: Fingerprint, restore: Callable[[Any], T]) -> Entry[T] | None:
        names = self._names(request.key)
        if not names:
            return None
        path = self._path(names[0])
        self._used.add(names[0])
        with contextlib.suppress(BadReply, *UNREADABLE):
            content = _load(path)
            if newer := too_new(f"The cache entry {path}", content["format"], FORMAT):
                raise RowError(newer)
            intact = names[0] == _file_name(request.key, content)
            asked = content["request"]
            if intact and (asked == request.parts or asked == redacted(request.parts)):
                return Entry(restore(content["reply"]), content["official"])
        raise RowError(
            f"The cache entry {path} is damaged or was edited.\n"
            "Restore it from version control, or delete it to have the row judged again."
        )

    def put(self, request: Fingerprint, entry: Entry[Any]) -> None:
        """Store the entry in place of any other for the same request."""
        # Redacted before the writing does it, since the name is a hash of what the file holds.
        stored = {"request": request.parts, "official": entry.official, "reply": entry.reply}
        content = {"format": FORMAT, **redacted(encode(stored))}
        names, name = self._names(request.key), _file_name(request.key, content)
        with self._writing():
            write_json(Path(self._path(name)), content)
            for replaced in set(names) - {name}:
                Path(self._path(replaced)).unlink(missing_ok=True)
        with self._lock:
            self._listing(request.key)[self._span(request.key)] = [name]
        self._used.add(name)

    def prune(self, is_ours: Callable[[Mapping[str, Any]], bool]) -> Pruned:
        """Remove the entries that this run did not use, of those whose request `is_ours`."""
        unused, unreadable = [], []
        for path in sorted(self.folder.glob(_ENTRIES)):
            if path.name not in self._used:
                if (request := _intact_request(path)) is None:
                    unreadable.append(path)
                elif is_ours(request.parts):
                    unused.append(path)
        with self._writing():
            for path in unused:
                path.unlink(missing_ok=True)
        return Pruned(len(unused), unreadable)

    def check_writable(self) -> None:
        """Call this before paying for a reply that could not be stored."""
        with self._writing():
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self.folder, buffering=0) as probe:
                probe.write(b"?")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunStopped(
                f"The cache in {self.folder} cannot be written ({error.strerror}).\n"
                "Free some space or make it writable, or run with --rag-cache=off."
            ) from None

    def is_empty(self) -> bool:
        return not any(self.folder.glob(_ENTRIES))

    @cached_property
    def _by_subject(self) -> dict[object, list[Fingerprint]]:
        requests: dict[object, list[Fingerprint]] = {}
        for path in sorted(self.folder.glob(_ENTRIES)):
            if request := _intact_request(path):
                requests.setdefault(request.subject, []).append(request)
        return requests

    def why_missed(self, request: Fingerprint) -> str | None:
        """How a request differs from the stored one most like it, if there is one."""
        alike = self._by_subject.get(request.subject, []) if request.subject else []
        if changed := min(map(request.differences, alike), key=len, default=None):
            return f"the {' and the '.join(changed)} changed since it was recorded"
        return None
