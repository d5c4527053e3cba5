"""How often the embedded judge agrees with the labels, at the default thresholds.

    python benchmarks/local_agreement.py [--most N] OUT

OUT is the folder that local_split.py and local_relevance_set.py wrote. The held-out part is
scored. The baseline judges by the number of words alone, with the cut that suits the other part.
`ragquartet calibrate` gives the same counts for one file, with intervals.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tools" / "local_judge"))

from local_split import FIT, HELD_OUT, Row, digest, read_rows

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.judges.local import LocalJudge
from pytest_ragquartet.judges.local.answer.relevance import DIRECT
from pytest_ragquartet.tasks import CheckClaims, ReadAnswer, Reading, Ruling


def read(judge: LocalJudge, row: Row) -> Reading:
    task = ReadAnswer(row["question"], row["answer"], tuple(row["history"]))
    return task.accept(judge.read_answer(task))


def check(judge: LocalJudge, row: Row) -> tuple[Ruling, ...]:
    asked = row["question"], tuple(row["history"])
    task = CheckClaims(read(judge, row).claims, tuple(row["contexts"]), *asked)
    return judge.check_claims(task).rulings


def is_faithful(judge: LocalJudge, row: Row) -> bool:
    """An error is no pass."""
    try:
        rulings = check(judge, row)
    except RowError as error:
        print(f"{row['id']}: {error}")
        return False
    return all(ruling.verdict == "supported" or ruling.minor for ruling in rulings)


def is_relevant(judge: LocalJudge, row: Row) -> bool:
    try:
        return read(judge, row).relevance >= DIRECT
    except RowError as error:
        print(f"{row['id']}: {error}")
        return False


def labels(rows: list[Row]) -> np.ndarray:
    return np.array([row["relevant" if row["faithful"] is None else "faithful"] for row in rows])


def lengths(rows: list[Row]) -> np.ndarray:
    return np.array([len(row["answer"].split()) for row in rows])


def balanced_accuracy(good: np.ndarray, passed: np.ndarray) -> float:
    return float(passed[good].mean() + 1 - passed[~good].mean()) / 2


def by_length(fit_rows: list[Row], rows: list[Row]) -> float:
    def score(rows: list[Row], rule: tuple[int, bool]) -> float:
        cut, long_is_good = rule
        return balanced_accuracy(labels(rows), (lengths(rows) > cut) == long_is_good)

    rules = [(cut, way) for cut in np.unique(lengths(fit_rows)) for way in (True, False)]
    return score(rows, max(rules, key=partial(score, fit_rows)))


def sample(rows: list[Row], most: int | None) -> list[Row]:
    """At most so many answers, chosen by a hash of their ids, with the labels as even as can be."""
    ordered = sorted(rows, key=lambda row: digest(row["id"]))
    labelled = list(zip(ordered, labels(ordered), strict=True))
    by_label = ([row for row, label in labelled if label == good] for good in (True, False))
    return [row for pair in zip_longest(*by_label) for row in pair if row][:most]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--most", type=int, help="how many answers of each set to score")
    options = parser.parse_args()
    folder = options.folder
    judge = LocalJudge()
    judge.start()
    print("| Set | Answers | Balanced accuracy | False alarms | Misses | Length alone |")
    for path in sorted((folder / HELD_OUT).glob("*.jsonl")):
        rows = sample(read_rows(path), options.most)
        passes = is_relevant if rows[0]["faithful"] is None else is_faithful
        with ThreadPoolExecutor(judge.threads) as pool:
            good, passed = labels(rows), np.array(list(pool.map(partial(passes, judge), rows)))
        print(
            f"| {path.stem} | {len(rows)} "
            f"| {balanced_accuracy(good, passed):.2f} "
            f"| {sum(good & ~passed)} of {sum(good)} | {sum(~good & passed)} of {sum(~good)} "
            f"| {by_length(read_rows(folder / FIT / path.name), rows):.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
