"""The judge's replies, one small JSON file each, made to be committed.

A file is named `KEY-CONTENT.json`, after the hashes of its request and of itself. So two branches
never give one name to different contents, and where both answered a request the lowest name wins.
"""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_ragquartet.errors import BadReply, RowError, RunStopped
from pytest_ragquartet.judgements import Judgement, Task
from pytest_ragquartet.store.files import write_json
from pytest_ragquartet.store.keys import Fingerprint
from pytest_ragquartet.text import digest

FORMAT = 1
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class Entry:
    judgement: Judgement
    official: bool


def _file_name(key: str, content: object) -> str:
    return f"{key}-{digest(content)[:8]}.json"


def _load(path: str | Path) -> Any:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return json.loads(file.readall())


class ReplyCache:
    """Each subfolder is listed once, so what another process adds later goes unseen."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Plain names, since `Path` objects would take most of a cached run's time here.
        self._listings: dict[str, dict[str, list[str]]] = {}

    def _path(self, name: str) -> str:
        return f"{self.folder}{os.sep}{name[:2]}{os.sep}{name}"

    def _names(self, key: str) -> list[str]:
        shard = key[:2]
        if shard not in self._listings:
            listing = self._listings[shard] = {}
            with contextlib.suppress(OSError):
                for name in sorted(os.listdir(self.folder / shard)):  # noqa: PTH208
                    if name.endswith(".json"):
                        listing.setdefault(name.partition("-")[0], []).append(name)
        return self._listings[shard].setdefault(key, [])

    def get(self, request: Fingerprint, task: Task) -> Entry | None:
        names = self._names(request.key)
        if not names:
            return None
        path = self._path(names[0])
        with contextlib.suppress(BadReply, *_UNREADABLE):
            content = _load(path)
            if content["format"] > FORMAT:
                raise RowError(
                    f"The cache entry {path} has format {content['format']}, and this version "
                    f"reads format {FORMAT}.\nUpgrade pytest-ragquartet."
                )
            intact = names[0] == _file_name(request.key, content)
            if intact and content["request"] == request.parts:
                return Entry(task.restore(content["reply"]), content["official"])
        raise RowError(
            f"The cache entry {path} is damaged or was edited.\n"
            "Restore it from version control, or delete it to have the row judged again."
        )

    def put(self, request: Fingerprint, entry: Entry) -> None:
        """Store the entry in place of any other for the same request."""
        content = {
            "format": FORMAT,
            "request": request.parts,
            "official": entry.official,
            "reply": asdict(entry.judgement),
        }
        names, name = self._names(request.key), _file_name(request.key, content)
        with self._writing():
            write_json(Path(self._path(name)), content)
            for replaced in set(names) - {name}:
                Path(self._path(replaced)).unlink(missing_ok=True)
        names[:] = [name]

    def check_writable(self) -> None:
        """Before anything is paid for that could not be kept."""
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
        return not any(self.folder.glob("??/*.json"))

    @cached_property
    def _by_subject(self) -> dict[object, list[Fingerprint]]:
        requests: dict[object, list[Fingerprint]] = {}
        for path in sorted(self.folder.glob("??/*.json")):
            with contextlib.suppress(*_UNREADABLE):
                request = Fingerprint.from_parts(_load(path)["request"])
                requests.setdefault(request.subject, []).append(request)
        return requests

    def changed_inputs(self, request: Fingerprint) -> list[str]:
        """How a missed request differs from the stored one most like it, if there is one."""
        alike = self._by_subject.get(request.subject, [])
        return min(map(request.differences, alike), key=len, default=[])
