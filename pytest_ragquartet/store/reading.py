"""Reads a stored file, or says why it cannot be read."""

from collections.abc import Iterator
from pathlib import Path

from pytest_ragquartet.errors import SetupError

_Absent = tuple[type[OSError], ...]


def _unreadable(name: str, error: Exception, cure: str) -> SetupError:
    return SetupError(f"{name} cannot be read: {error}.\n{cure}")


def stored_bytes(path: Path, name: str, cure: str, absent: _Absent = (FileNotFoundError,)) -> bytes:
    """An `absent` file is empty."""
    try:
        return path.read_bytes()
    except absent:
        return b""
    except (OSError, ValueError) as error:
        raise _unreadable(name, error, cure) from None


def located_lines(
    path: Path, name: str, cure: str, absent: _Absent = (FileNotFoundError,)
) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its place for messages. An `absent` file has none."""
    try:
        lines = stored_bytes(path, name, cure, absent).decode("utf-8-sig").split("\n")
    except ValueError as error:
        raise _unreadable(name, error, cure) from None
    yield from ((f"{name}:{number}", line) for number, line in enumerate(lines, 1) if line.strip())
