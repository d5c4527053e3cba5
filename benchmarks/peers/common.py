"""The contract between the benchmark and a peer's runner.

A runner starts in a folder holding rows.jsonl, keeps its cache there, and writes each row's four
scores to scores.json. BENCH_CONCURRENCY, unless 0, replaces the peer's default concurrency.
"""

import json
import os
from pathlib import Path
from typing import Any

MODEL = "claude-haiku-4-5"
THRESHOLD = 0.5
CONCURRENCY = int(os.environ.get("BENCH_CONCURRENCY", "0"))
ROWS_FILE, SCORES_FILE = "rows.jsonl", "scores.json"


def load_rows() -> list[dict[str, Any]]:
    rows = [json.loads(line) for line in Path(ROWS_FILE).read_text().splitlines()]
    return [{**row, "texts": [chunk["text"] for chunk in row["contexts"]]} for row in rows]


def save_scores(scores: list[list[float | None]]) -> None:
    Path(SCORES_FILE).write_text(json.dumps(scores))
