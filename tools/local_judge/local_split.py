"""Split labelled answers by `group` into a part to fit on and a part that is held out.

    python tools/local_judge/local_split.py OUT FILE...

Each line of a file has `question`, `contexts` (strings), `answer`, `faithful` and `group`.
The parts are written to OUT/fit and OUT/held-out, in a shape that `ragquartet calibrate` reads.
"""

import argparse
import hashlib
import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Row = dict[str, Any]

FIT, HELD_OUT = "fit", "held-out"


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")


def digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest())


def halves(rows: list[Row]) -> dict[str, list[Row]]:
    """Groups are dealt out in the order of their hashes, so that even a few split evenly."""
    groups = sorted({str(row["group"]) for row in rows}, key=digest)
    held_out = set(groups[::2])
    return {
        FIT: [row for row in rows if str(row["group"]) not in held_out],
        HELD_OUT: [row for row in rows if str(row["group"]) in held_out],
    }


def turns(history: list[str]) -> list[Row]:
    """mtRAG gives only the texts, which alternate and start with the user's."""
    roles = itertools.cycle(("user", "assistant"))
    return [{"role": next(roles), "content": text} for text in history]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("files", nargs="+", type=Path)
    options = parser.parse_args()
    for path in options.files:
        rows = [
            row
            | {
                "question": row["question"] or "Summarise the passages.",
                "history": turns(row.get("meta", {}).get("history", [])),
            }
            for row in read_rows(path)
        ]
        for part, chosen in halves(rows).items():
            write_rows(options.out / part / path.name, chosen)


if __name__ == "__main__":
    main()
