"""Runs git, to read what the repository held at earlier commits. Nothing here changes it."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_ragquartet.errors import SetupError

# A commit's line, and then its change: two modes, the old blob and the new one.
_LOG_ENTRY = re.compile(r"(?:\A|\0)([0-9a-f]{40,}) ([\d-]*) ([^\0]*)\0\n:\d+ \d+ \w+ (\w+) ")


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


@dataclass(frozen=True)
class FileCommit:
    """A commit that changed a file. `blob` names the content, and is zeros if it deleted it."""

    id: str
    date: str
    subject: str
    blob: str


def commits_of(folder: Path, file: Path) -> list[FileCommit]:
    """Along the first parents, the oldest first, and under the file's earlier names too."""
    log = git(
        folder,
        # The user's settings must not change what is printed.
        *("-c", "log.diffMerges=first-parent", "-c", "log.showSignature=false"),
        *("-c", "diff.relative=false", "--literal-pathspecs"),
        *("log", "--first-parent", "-m", "--root", "--follow", "--raw", "--no-abbrev", "-z"),
        *("--no-color", "--encoding=UTF-8", "--date=short", "--format=%H %cd %s"),
        # A repository with no commit has no HEAD yet.
        *("--ignore-missing", "HEAD", "--", str(file)),
    )
    return [FileCommit(*found) for found in reversed(_LOG_ENTRY.findall(log))]


def blobs(folder: Path, names: Sequence[str]) -> Iterator[bytes | None]:
    """One at a time, from one process. None for a blob that the repository does not have."""
    with tempfile.TemporaryFile() as asked:
        asked.write("".join(f"{name}\n" for name in names).encode())
        asked.seek(0)
        command = ["git", "cat-file", "--batch"]
        with subprocess.Popen(command, cwd=folder, stdin=asked, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            for name in names:
                match process.stdout.readline().split():
                    case [_, _, size]:
                        yield process.stdout.read(int(size))
                        process.stdout.readline()
                    case [_, b"missing"]:
                        yield None
                    case _:
                        raise GitError(f"git cannot read the object {name}. Run `git fsck`.")
