"""Fit the scale that tells true answers from evasions and refusals.

    python tools/local_judge/fit_relevance.py OUT/fit/relevance_*.jsonl

The files come from local_relevance_set.py. Only what the models take to be on the point is
fitted on, since the scale decides nothing else.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from local_split import Row, read_rows
from local_wordings import HELP_DESK
from scipy.optimize import minimize

from pytest_ragquartet.judges.local.answer.claims import sort_sentences
from pytest_ragquartet.judges.local.answer.question import as_question
from pytest_ragquartet.judges.local.answer.relevance import Relevance, is_phrase
from pytest_ragquartet.judges.local.models.catalog import ANSWERING, QUICK_ENTAILMENT, RANKING
from pytest_ragquartet.judges.local.models.runtime import Classifier

RIDGE = 0.3
# There are few help-desk rows, and they are the most like what the gate sees.
HELP_DESK_WEIGHT = 3.0


def help_desk() -> Iterator[Row]:
    for question, answer, talk in HELP_DESK:
        for kind, text in {"true": answer, "evasive": talk}.items():
            meta = {"kind": kind, "weight": HELP_DESK_WEIGHT}
            yield {"question": question, "answer": text, "meta": meta}


def fit(examples: list[tuple[dict[str, float], bool, float]]) -> dict[str, float]:
    """Logistic regression on signals, labels and weights. The first signal is the bias."""
    found, labels, weights = zip(*examples, strict=True)
    table = np.array([list(each.values()) for each in found])

    def loss(numbers: np.ndarray) -> float:
        odds = table @ numbers
        errors = np.logaddexp(0, odds) - np.array(labels) * odds
        return float(np.array(weights) @ errors + RIDGE * numbers[1:] @ numbers[1:])

    best = minimize(loss, np.zeros(table.shape[1])).x.round(2).tolist()
    return dict(zip(found[0], best, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    rows = [row for path in parser.parse_args().files for row in read_rows(path)]
    relevance = Relevance(*map(Classifier, (RANKING, ANSWERING, QUICK_ENTAILMENT)))
    examples = []
    for row in [*rows, *help_desk()]:
        statements = [each.in_full for each in sort_sentences(row["answer"]).statements]
        question, kind = as_question(row["question"]), row["meta"]["kind"]
        if not statements or kind in ("swapped", "neighbour"):
            continue
        text, answers, odds = relevance.read(question, statements)
        if odds > 0 and not is_phrase(text):
            weight = row["meta"].get("weight", 1.0)
            examples.append((relevance.signals(question, text, answers), kind == "true", weight))
    print(f"INFORMATIVE = {fit(examples)}")


if __name__ == "__main__":
    main()
