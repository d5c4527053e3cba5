"""The commit that a branch started from, and the files that have changed since."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.readers import FORMATS
from pytest_ragquartet.store.git import GitError, git, git_bytes
from pytest_ragquartet.text import relative


def _name_in_any_format(path: Path) -> tuple[str, str]:
    return path.stem, "rows" if path.suffix.lower() in FORMATS else path.suffix


def _with_earlier_paths(added: Iterable[Path], deleted: Iterable[Path]) -> dict[Path, Path]:
    """Pairs files by name. Git sees no rename in one that was converted, or is not yet added."""
    by_name: dict[tuple[str, str], list[Path]] = {}
    for path in deleted:
        by_name.setdefault(_name_in_any_format(path), []).append(path)

    def earlier(path: Path) -> Path:
        alike = by_name.get(_name_in_any_format(path), [path])
        return max(alike, key=lambda other: len({*other.parts} & {*path.parts}))

    return {path: earlier(path) for path in added}


def without_linked_folders(path: Path) -> Path:
    """As git names it. A file that is itself a link keeps its name."""
    return path.parent.resolve() / path.name


class Base:
    """The commit at which the branch left `ref`. What `ref` gained since is not this branch's."""

    def __init__(self, ref: str, folder: Path) -> None:
        self.ref = ref
        try:
            self.top = Path(git(folder, "rev-parse", "--show-toplevel"))
            found = git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
            self.commit = git(folder, "merge-base", found, "HEAD")
        except GitError as error:
            why = str(error).removeprefix("fatal: ") or "they have no commit in common"
            why = why.replace("Needed a single revision", "there is no such branch or commit")
            raise SetupError(
                f'--rag-since cannot compare this branch with "{ref}": {why}\n'
                "Name a branch or commit that this clone has. In CI, fetch the whole history."
            ) from None

    def _words(self, *arguments: str) -> list[str]:
        return git_bytes(self.top, *arguments).decode(errors="surrogateescape").split("\0")[:-1]

    @cached_property
    def changed(self) -> dict[Path, Path]:
        """The files that differ now, each with its earlier path."""
        new = self._words("ls-files", "-z", "--others", "--exclude-standard")
        added, deleted, files = [self.top / name for name in new], [], {}
        words = iter(self._words("diff", "--name-status", "-z", "-M", self.commit, "--"))
        for status in words:
            was = self.top / next(words)
            if status == "A":
                added.append(was)
            elif status == "D":
                deleted.append(was)
            else:
                files[self.top / next(words) if status[0] in "RC" else was] = was
        files |= _with_earlier_paths(added, deleted)
        moved = set(files.values())
        return {path: path for path in deleted if path not in moved} | files

    def earlier_path(self, path: Path) -> Path:
        path = without_linked_folders(path)
        return self.changed.get(path, path)

    def read(self, path: Path) -> bytes | None:
        """As a checkout would give it, so Git LFS works. None if the commit lacks the file."""
        name = relative(path, self.top)
        asked = f"{self.commit}:{name}\n".encode(errors="surrogateescape")
        if not path.is_relative_to(self.top) or "\n" in name:
            return None
        found = git_bytes(self.top, "cat-file", "--batch-check", "--follow-symlinks", stdin=asked)
        match found.decode(errors="replace").split():
            case [blob, "blob", size] if size.isdigit():
                return git_bytes(self.top, "cat-file", "--filters", f"--path={name}", blob)
        return None

    def then_and_now(self, path: Path) -> tuple[bytes, bytes]:
        """The contents of a file in `changed`. They are empty where there is no file."""
        return self.read(self.changed[path]) or b"", path.read_bytes() if path.is_file() else b""
