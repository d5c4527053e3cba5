"""How often the embedded judge agrees with people on whether an answer is faithful.

    python benchmarks/local_agreement.py [--per-class N] FILE...

Each line of a file has `question`, `contexts` (strings), `answer` and `faithful`.
"""

import argparse
import hashlib
import json
from pathlib import Path
from typing import Any

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.judgements import CheckClaims, ReadAnswer
from pytest_ragquartet.judges.local import LocalJudge

Row = dict[str, Any]


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def sample(path: Path, per_class: int) -> tuple[list[Row], list[Row]]:
    """As many faithful answers as unfaithful ones, the same on every run."""
    with path.open(encoding="utf-8") as file:
        rows = sorted(map(json.loads, file), key=lambda row: digest(row["answer"]), reverse=True)
    faithful = [row for row in rows if row["faithful"] is True]
    unfaithful = [row for row in rows if row["faithful"] is False]
    size = min(per_class, len(faithful), len(unfaithful))
    if size < 1:
        raise SystemExit(f"{path}: the sample needs both faithful and unfaithful answers")
    return faithful[:size], unfaithful[:size]


def passes(judge: LocalJudge, row: Row) -> bool:
    """At the default threshold, every claim must be supported. An error is no pass."""
    try:
        reading = judge.read_answer(ReadAnswer(row["question"] or "Summarise.", row["answer"]))
        reply = judge.check_claims(CheckClaims(reading.claims, tuple(row["contexts"])))
    except RowError as error:
        print(f"error: {error}")
        return False
    return all(ruling.verdict == "supported" for ruling in reply.rulings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--per-class", type=int, default=40)
    options = parser.parse_args()
    judge = LocalJudge()
    judge.start()
    for path in options.files:
        faithful, unfaithful = sample(path, options.per_class)
        size = len(faithful)
        false_alarms = sum(not passes(judge, row) for row in faithful)
        misses = sum(passes(judge, row) for row in unfaithful)
        print(
            f"{path.stem}: balanced accuracy {1 - (false_alarms + misses) / (2 * size):.2f}, "
            f"false alarms {false_alarms} of {size}, misses {misses} of {size}",
            flush=True,
        )


if __name__ == "__main__":
    main()
