"""Fit the two scales of relevance.

    python tools/local_judge/fit_relevance.py OUT/fit/relevance_*.jsonl

The files come from local_relevance_set.py. One scale tells true answers from swapped ones, and
the other tells them from evasions and refusals that no stock phrase gives away.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from fit_scale import Example, fit
from local_split import Row, read_rows
from local_wordings import HELP_DESK

from pytest_ragquartet.judges.local import fitted
from pytest_ragquartet.judges.local.answer.claims import sort_sentences
from pytest_ragquartet.judges.local.answer.question import as_question
from pytest_ragquartet.judges.local.answer.relevance import Relevance, is_phrase, parts
from pytest_ragquartet.judges.local.models.catalog import ANSWERING, RANKING, SCREENING
from pytest_ragquartet.judges.local.models.runtime import Classifier

RIDGE = 0.5
# There are few help-desk rows, and they are the most like what the gate sees.
HELP_DESK_WEIGHT = 3.0
# A true answer meets both scales, so each is fitted as if wrong ones were this much rarer.
WRONG_WEIGHT = 0.8


def help_desk() -> Iterator[Row]:
    for place, (question, answer, talk) in enumerate(HELP_DESK):
        answers = {"true": answer, "evasive": talk, "swapped": HELP_DESK[place - 1][1]}
        for kind, text in answers.items():
            meta = {"kind": kind, "weight": HELP_DESK_WEIGHT}
            yield {"question": question, "answer": text, "meta": meta}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    rows = [row for path in parser.parse_args().files for row in read_rows(path)]
    relevance = Relevance(*map(Classifier, (RANKING, ANSWERING, SCREENING)))
    on_point, informative = [], []
    for row in [*rows, *help_desk()]:
        statements = [each.in_full for each in sort_sentences(row["answer"]).statements]
        if not statements:
            continue
        question, kind = as_question(row["question"]), row["meta"]["kind"]
        weight = row["meta"].get("weight", 1.0) * (1 if kind == "true" else WRONG_WEIGHT)
        text, opening = parts(statements)[0]
        *_, signals = relevance.signals(question, text, opening)
        example = Example([signals], kind == "true", weight)
        if kind not in ("evasive", "refusing"):
            on_point.append(example)
        # The second scale decides only on what the first lets through.
        is_decisive = fitted.ON_POINT(signals) > 0 and not is_phrase(text)
        if kind not in ("swapped", "same topic") and is_decisive:
            informative.append(example)
    print(f"ON_POINT = {fit(on_point, list(fitted.ON_POINT.weights), RIDGE)}")
    print(f"INFORMATIVE = {fit(informative, list(fitted.INFORMATIVE.weights), RIDGE)}")


if __name__ == "__main__":
    main()
