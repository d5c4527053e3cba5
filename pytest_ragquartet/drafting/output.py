"""The golden file that `draft` makes or adds to. What it holds already is never changed."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pytest_ragquartet.drafting.rows import DraftedRow, as_json, question_key
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.golden.loader import load_golden
from pytest_ragquartet.golden.readers import JSON_LINES
from pytest_ragquartet.model import Case
from pytest_ragquartet.redaction import redacted
from pytest_ragquartet.settings import Settings

_SAMPLE = DraftedRow(question="Why?", evidence=("For a reason.",), reference="For a reason.")


class Output:
    def __init__(
        self, path: Path, name: str, settings: Settings, load: Callable[[Path], list[Case]]
    ) -> None:
        """Refuses a file that rows could not be added to, before any row is paid for."""
        self._path, self._name, self._settings = path, name, settings
        if path.suffix.lower() not in JSON_LINES:
            raise SetupError(f"draft writes JSON Lines, so name a .jsonl file, not {name}.")
        if path.exists() and not path.is_file():
            raise SetupError(f"{name} is not a file. Name another one.")
        nearest = next(each for each in (path, *path.parents) if each.exists())
        if not os.access(nearest, os.W_OK) or not (nearest == path or nearest.is_dir()):
            raise SetupError(f"{name} cannot be written. Name another file.")
        self.cases = load(path) if self._bytes().strip() else []
        self._check_columns()

    def _bytes(self) -> bytes:
        try:
            return self._path.read_bytes() if self._path.exists() else b""
        except OSError as error:
            raise SetupError(f"{self._name} cannot be read ({error.strerror}).") from None

    def _check_columns(self) -> None:
        """Our field names must mean the same in this project, and be those of the file."""
        try:
            text = self._bytes().decode("utf-8-sig")
            is_ours = all(
                "question" in json.loads(line) for line in text.split("\n") if line.strip()
            )
        except (ValueError, TypeError):
            is_ours = False
        if not is_ours:
            raise SetupError(
                f"{self._name} has other columns or another encoding than draft writes. Name a "
                f"new file, or first run: ragquartet convert {self._name} -o NEW.jsonl"
            )
        if not self._reads_back(_SAMPLE):
            raise SetupError(
                f'With the "fields" setting, rows that draft writes to {self._name} would be read '
                "wrongly. Run `ragquartet convert` on your set, and remove that setting."
            )

    def _reads_back(self, row: DraftedRow) -> bool:
        rows = as_json([row])
        try:
            [case], _ = load_golden(self._path, self._name, (), self._settings, lambda **_: rows)
        except SetupError:
            return False
        has_labels = (case.evidence, case.reference) == (row.evidence, row.reference)
        return has_labels and question_key(case) == question_key(row)

    def add(self, rows: Sequence[DraftedRow], taken_ids: Sequence[str]) -> None:
        before = self._bytes()
        line_end = "\r\n" if b"\r\n" in before else "\n"
        written: list[dict[str, Any]] = redacted(as_json(rows, taken_ids))
        text = "".join(json.dumps(row, ensure_ascii=False) + line_end for row in written)
        if before.strip() and not before.endswith(b"\n"):
            text = line_end + text
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(text.encode("utf-8", "backslashreplace"))
        except OSError as error:
            raise SetupError(
                f"{self._name} cannot be written ({error.strerror}). Name another file."
            ) from None
