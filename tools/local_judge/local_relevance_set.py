"""Make a relevance set: true answers against swapped, evasive and refusing ones.

    python tools/local_judge/local_relevance_set.py OUT FOLDER...

A folder holds corpus.jsonl (`id`, `title`, `text`) and questions.jsonl (`id`, `question`,
`reference`, `relevant_ids`, and perhaps `history`). Each question that is used gives one row with
its reference and one with a wrong answer. They are written to OUT/fit and OUT/held-out.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from local_split import Row, digest, halves, read_rows, turns, write_rows
from local_wordings import EVASIVE, REFUSING

from pytest_ragquartet.judges.local.text.sentences import split
from pytest_ragquartet.judges.local.text.words import terms

KINDS = ("swapped", "same topic", "evasive", "refusing")
QUESTIONS = 160
SPAN_WORDS = 8


def questions_of(folder: Path) -> Iterator[Row]:
    corpus = {passage["id"]: passage for passage in read_rows(folder / "corpus.jsonl")}
    for row in read_rows(folder / "questions.jsonl"):
        passages = [corpus[each] for each in row["relevant_ids"]]
        if not passages or not row["reference"]:
            continue
        answer = row["reference"]
        # Half of the references that are a bare span are given as the sentence that holds them.
        if len(answer.split()) <= SPAN_WORDS and digest(f"form {row['id']}") % 2:
            holding = (each.text for each in split(passages[0]["text"]) if answer in each.text)
            answer = next(holding, answer)
        yield {
            "id": row["id"],
            "source": folder.name,
            "question": row["question"],
            "history": turns(row.get("history", [])),
            "contexts": [passage["text"] for passage in passages],
            "answer": answer,
            "faithful": None,
            "group": passages[0]["title"] or row["id"].split("<::>")[0],
        }


def wrong_answer(row: Row, kind: str, others: list[Row], part: str) -> str:
    pick = digest(f"pick {row['id']}")
    if kind in ("evasive", "refusing"):
        wordings = (EVASIVE if kind == "evasive" else REFUSING)[part]
        words = [word for word in re.findall(r"[\w'-]+", row["question"]) if terms(word)]
        return wordings[pick % len(wordings)].format(subject=" ".join(words[-6:]) or "that")
    # An answer from the same passage could be a true one.
    others = [each for each in others if not set(each["contexts"]) & set(row["contexts"])]
    near = [each for each in others if each["group"] == row["group"]]
    if kind == "swapped":
        far = [each for each in others if each["group"] != row["group"]]
        return str(far[pick % len(far)]["answer"])
    if near:
        return str(near[pick % len(near)]["answer"])
    subject = terms(f"{row['question']} {row['answer']}")

    def likeness(other: Row) -> float:
        theirs = terms(f"{other['question']} {other['answer']}")
        return len(subject & theirs) / len(subject | theirs)

    return str(max(others, key=likeness)["answer"])


def labelled(rows: list[Row], part: str) -> Iterator[Row]:
    for place, row in enumerate(sorted(rows, key=lambda row: digest(row["id"]))[:QUESTIONS]):
        kind = KINDS[place % len(KINDS)]
        yield row | {"relevant": True, "meta": {"kind": "true"}}
        yield row | {
            "id": f"{row['id']} {kind}",
            "answer": wrong_answer(row, kind, rows, part),
            "relevant": False,
            "meta": {"kind": kind},
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", nargs="+", type=Path)
    options = parser.parse_args()
    for folder in options.folders:
        for part, rows in halves(list(questions_of(folder))).items():
            write_rows(options.out / part / f"relevance_{folder.name}.jsonl", labelled(rows, part))


if __name__ == "__main__":
    main()
