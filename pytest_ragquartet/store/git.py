"""Runs git, to read what the repository held at earlier commits. Nothing here changes it."""

import subprocess
from pathlib import Path

from pytest_ragquartet.errors import SetupError


class GitError(SetupError):
    """Git is missing, or has refused. The message is git's own."""


def git_bytes(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True)
    except OSError as error:
        raise GitError(f"git cannot be run: {error.strerror}") from None
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip())
    return done.stdout


def git(folder: Path, *arguments: str) -> str:
    return git_bytes(folder, *arguments).decode(errors="replace").strip()
