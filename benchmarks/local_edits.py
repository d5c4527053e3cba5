"""How many answers that are wrong by one edit the embedded judge catches.

    python benchmarks/local_edits.py {fit,held-out}

Each line of local_edits.jsonl has a passage, two right answers, and edits of the first of them as
[kind, old words, new words]. All of it is model-written and model-labelled. Tune only on `fit`.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from local_agreement import FIT, HELD_OUT, Row, is_faithful, read_rows

from pytest_ragquartet.judges.local import LocalJudge

RIGHT = "right"


def answers(half: str) -> Iterator[tuple[str, Row]]:
    """Each answer, with the kind of its edit."""
    for case in read_rows(Path(__file__).with_suffix(".jsonl")):
        if case["half"] == half:
            row = {"question": case["question"], "contexts": [case["passage"]], "history": []}
            first = case["right"][0]
            edited = [(kind, first.replace(old, new, 1)) for kind, old, new in case["edits"]]
            for kind, answer in [*((RIGHT, each) for each in case["right"]), *edited]:
                yield kind, row | {"id": answer, "answer": answer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("half", choices=[FIT, HELD_OUT])
    half = parser.parse_args().half
    judge = LocalJudge()
    judge.start()
    seen, agreed = Counter[str](), Counter[str]()
    for kind, row in answers(half):
        agrees = is_faithful(judge, row) == (kind == RIGHT)
        seen[kind] += 1
        agreed[kind] += agrees
        if not agrees:
            print(f"misjudged ({kind}): {row['answer']!r}")
    print(f"right answers passed: {agreed.pop(RIGHT)} of {seen.pop(RIGHT)}")
    print(f"edits caught: {agreed.total()} of {seen.total()}")
    for kind in sorted(seen):
        print(f"  {kind}: {agreed[kind]} of {seen[kind]}")


if __name__ == "__main__":
    main()
