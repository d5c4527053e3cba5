"""Make the relevance sets: true answers against misplaced, evasive and refusing ones.

    python tools/local_judge/local_relevance_set.py OUT FOLDER...

A folder holds corpus.jsonl (`id`, `title`, `text`) and questions.jsonl (`id`, `question`,
`reference`, `relevant_ids`, and perhaps `history`). Each question that is used gives three rows:
its reference, the answer to the nearest other question, and one more wrong answer. local_faq.txt
gives one more set. All are written to OUT/fit and OUT/held-out.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from local_split import Row, digest, halves, read_rows, turns, write_rows
from local_wordings import EVASIVE, REFUSING

from pytest_ragquartet.judges.local.text.sentences import split
from pytest_ragquartet.judges.local.text.words import terms

FAQ = Path(__file__).with_name("local_faq.txt")
OTHER_KINDS = ("swapped", "evasive", "refusing")
QUESTIONS = 90
SHARED_TERMS = 0.25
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
            "reference": row["reference"],
            "group": passages[0]["title"] or row["id"].split("<::>")[0],
        }


def likeness(first: str, second: str) -> float:
    ours, theirs = terms(first), terms(second)
    return len(ours & theirs) / max(len(ours | theirs), 1)


def wrong_answer(row: Row, kind: str, others: list[Row], part: str) -> str:
    pick = digest(f"pick {row['id']}")
    if kind in ("evasive", "refusing"):
        wordings = (EVASIVE if kind == "evasive" else REFUSING)[part]
        words = [word for word in re.findall(r"[\w'-]+", row["question"]) if terms(word)]
        return wordings[pick % len(wordings)].format(subject=" ".join(words[-6:]) or "that")
    if kind == "swapped":
        far = [each for each in others if each["group"] != row["group"]]
        return str(far[pick % len(far)]["answer"])
    # A neighbour that holds much of the true answer may well answer too. And a bare span says
    # nothing of its question: it could be wrong, but not beside the point.
    true = terms(row["reference"]) - terms(row["question"])
    near = [
        each
        for each in others
        if len(true & terms(each["answer"])) < SHARED_TERMS * max(len(true), 1)
        if each is not row and len(each["answer"].split()) > SPAN_WORDS
    ]
    return str(max(near, key=lambda each: likeness(row["question"], each["question"]))["answer"])


def with_answer(row: Row, kind: str, answer: str) -> Row:
    label = {"relevant": kind == "true", "faithful": None, "meta": {"kind": kind}}
    return row | label | {"id": f"{row['id']} {kind}", "answer": answer}


def labelled(rows: list[Row], part: str) -> Iterator[Row]:
    for place, row in enumerate(sorted(rows, key=lambda row: digest(row["id"]))[:QUESTIONS]):
        yield with_answer(row, "true", row["answer"])
        for kind in ("neighbour", OTHER_KINDS[place % len(OTHER_KINDS)]):
            yield with_answer(row, kind, wrong_answer(row, kind, rows, part))


def faq_rows() -> Iterator[Row]:
    for site in FAQ.read_text(encoding="utf-8").split("\n= ")[1:]:
        name, *lines = site.strip().splitlines()
        passages = lines[1::2]
        for place, questions in enumerate(lines[::2]):
            for question in questions.split(" | "):
                row = {"id": question, "question": question, "history": [], "group": name}
                row["contexts"] = [passages[place]]
                yield with_answer(row, "true", passages[place])
                yield with_answer(row, "neighbour", passages[place ^ 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", nargs="+", type=Path)
    options = parser.parse_args()
    for part, rows in halves(list(faq_rows())).items():
        write_rows(options.out / part / "relevance_faq.jsonl", rows)
    for folder in options.folders:
        for part, rows in halves(list(questions_of(folder))).items():
            write_rows(options.out / part / f"relevance_{folder.name}.jsonl", labelled(rows, part))


if __name__ == "__main__":
    main()
