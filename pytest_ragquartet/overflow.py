"""Keeps the passages and claims of a large run in a temporary file, and not in memory."""

import pickle
import threading
import weakref
from collections.abc import Iterator, Sequence
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar, overload

T = TypeVar("T")
# About 15 MB of passages and claims. Most runs have fewer, and never open the file.
MOST_IN_MEMORY = 20_000


class Overflow:
    """The file has no name, and is deleted when nothing uses it any more."""

    def __init__(self) -> None:
        self._room = MOST_IN_MEMORY
        self._file: IO[bytes] | None = None
        self._end = 0
        self._lock = threading.Lock()

    def keep(self, items: Sequence[T]) -> Sequence[T]:
        """`items`, or an equal sequence that reads them from the file each time."""
        self._room -= len(items)
        if self._room >= 0 or not items:
            return items
        try:
            return OnDisk(self, self._append(pickle.dumps(items)), len(items))
        except Exception:
            # The disk is full, or an object of the user's cannot be written.
            return items

    def _append(self, data: bytes) -> int:
        with self._lock:
            if self._file is None:
                self._file = TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            start = self._file.seek(self._end)
            self._file.write(data)
            self._file.flush()
            self._end += len(data)
            return start

    def read(self, start: int) -> Any:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            return pickle.load(self._file)


class OnDisk(Sequence[T]):
    __slots__ = ("_length", "_overflow", "_start")

    def __init__(self, overflow: Overflow, start: int, length: int) -> None:
        self._overflow, self._start, self._length = overflow, start, length

    def load(self) -> Sequence[T]:
        items: Sequence[T] = self._overflow.read(self._start)
        return items

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        return iter(self.load())

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        return self.load()[index]

    def __eq__(self, other: object) -> bool:
        return bool(self.load() == loaded(other))

    def __hash__(self) -> int:
        return hash(self.load())

    def __repr__(self) -> str:
        return repr(self.load())

    def __reduce__(self) -> tuple[Any, ...]:
        items = self.load()
        return type(items), (items,)


def loaded(value: Any) -> Any:
    return value.load() if isinstance(value, OnDisk) else value
