"""How often the embedded judge's `answer_correctness` agrees with the labels.

    python benchmarks/local_correctness.py {fit,held-out} [--most N] SET...

A set is one of these. Tune only on `fit`.

- A file with `question`, `references`, `answer`, `correct` and `group` on each line.
- A folder with corpus.jsonl and questions.jsonl. Its labels follow from how the answers are made.
- `edits`, for local_edits.jsonl, which is model-written and model-labelled.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from local_agreement import FIT, HELD_OUT, Row, digest, read_rows
from local_split import halves, turns

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.judges.local import LocalJudge
from pytest_ragquartet.judges.local.text.sentences import split
from pytest_ragquartet.judges.local.text.words import terms
from pytest_ragquartet.tasks.check_correctness import CheckCorrectness

THRESHOLD = 0.7
# The kind of answer, which starts with "right" or "wrong", and the task.
Case = tuple[str, CheckCorrectness]


def labelled(path: Path, half: str) -> Iterator[Case]:
    for row in halves(read_rows(path))[half]:
        task = CheckCorrectness(row["question"], row["answer"], tuple(row["references"]))
        yield "right" if row["correct"] else "wrong", task


def edited(half: str) -> Iterator[Case]:
    """An invention is left out: a reference cannot tell it from extra true detail."""
    for row in read_rows(Path(__file__).with_name("local_edits.jsonl")):
        if row["half"] == half:
            first, second = row["right"]
            answers = [("right: reworded", second, first), ("right: reversed", first, second)]
            answers += [
                ("wrong: one edit", first.replace(old, new, 1), first)
                for kind, old, new in row["edits"]
                if kind != "invention"
            ]
            for kind, answer, reference in answers:
                yield kind, CheckCorrectness(row["question"], answer, (reference,))


def constructed(folder: Path, half: str) -> Iterator[Case]:
    rows = read_rows(folder / "questions.jsonl")
    rows = halves([row | {"group": row["relevant_ids"][:1]} for row in rows])[half]
    passages = {row["id"]: row["text"] for row in read_rows(folder / "corpus.jsonl")}
    asked = [terms(row["question"]) for row in rows]
    for row, own in zip(rows, asked, strict=True):
        others = [
            (len(own & words), other["reference"])
            for other, words in zip(rows, asked, strict=True)
            if row["reference"] not in other["reference"] and words != own
        ]
        answers = {"wrong: the nearest question's": max(others, key=lambda pair: pair[0])[1]}
        answers |= made_from(row, passages[row["relevant_ids"][0]])
        history = tuple(turns(row.get("history", [])))
        for kind, answer in answers.items():
            if answer and answer != row["reference"]:
                yield kind, CheckCorrectness(row["question"], answer, (row["reference"],), history)


def made_from(row: Row, passage: str) -> dict[str, str]:
    reference = row["reference"]
    holding = [each.text for each in split(passage) if reference in each.text]
    number = re.compile(r"\b\d+\b(?!\. )")
    return {
        "right: the source's sentences": " ".join(row.get("supporting_sentences", holding[:1])),
        "right: the first sentence": split(reference)[0].text if split(reference)[1:] else "",
        "wrong: one number": number.sub(lambda found: str(int(found[0]) + 3), reference, 1),
    }


def passes(judge: LocalJudge, kind: str, task: CheckCorrectness) -> bool:
    """An error is no pass."""
    try:
        found = judge.check_correctness(task)
    except RowError as error:
        print(f"error ({kind}): {error}")
        return False
    if (found.score >= THRESHOLD) != kind.startswith("right"):
        print(f"misjudged ({kind}): {task.question} {task.references} {task.answer!r} {found}")
    return found.score >= THRESHOLD


def cases(name: str, half: str) -> Iterator[Case]:
    if name == "edits":
        return edited(half)
    return (constructed if Path(name).is_dir() else labelled)(Path(name), half)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("half", choices=[FIT, HELD_OUT])
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--most", type=int, help="answers of each kind, chosen by their hashes")
    options = parser.parse_args()
    judge = LocalJudge()
    judge.start()
    for name in options.sets:
        tasks = defaultdict(list)
        for kind, task in cases(name, options.half):
            tasks[kind].append(task)
        for kind, every in sorted(tasks.items()):
            chosen = sorted(every, key=lambda t: digest(t.question + t.answer))[: options.most]
            passed = sum(passes(judge, kind, task) for task in chosen)
            print(f"{Path(name).name}, {kind}: {passed} of {len(chosen)} passed")


if __name__ == "__main__":
    main()
