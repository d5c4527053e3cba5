"""Reads a stored file, or says why it cannot be read."""

from pathlib import Path

from pytest_ragquartet.errors import SetupError


def unreadable(name: str, error: Exception, cure: str) -> SetupError:
    return SetupError(f"{name} cannot be read: {error}.\n{cure}")


def stored_bytes(path: Path, name: str, cure: str) -> bytes:
    """Empty if there is no such file."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except (OSError, ValueError) as error:
        raise unreadable(name, error, cure) from None
