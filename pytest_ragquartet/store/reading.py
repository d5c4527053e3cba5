"""Reads a stored file that has one record on each line."""

from collections.abc import Iterator
from pathlib import Path

from pytest_ragquartet.errors import SetupError


def located_lines(
    path: Path, name: str, cure: str, absent: tuple[type[OSError], ...] = (FileNotFoundError,)
) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its place for messages. An `absent` file has none."""
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except absent:
        return
    except (OSError, ValueError) as error:
        raise SetupError(f"{name} cannot be read: {error}.\n{cure}") from None
    yield from ((f"{name}:{number}", line) for number, line in enumerate(lines, 1) if line.strip())
