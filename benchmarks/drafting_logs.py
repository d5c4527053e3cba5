"""How often does the embedded judge find a logged question's quote, and how often is it right?

    python benchmarks/drafting_logs.py --scores FILE [--half tuning] [--sure 0] FOLDER...

Each FOLDER holds corpus.jsonl (id, text) and questions.jsonl (id, question, reference,
relevant_ids, and perhaps history and supporting_sentences). Each question is asked twice: as it is,
and with its gold passages hidden from the search, which stands for a question with no answer.
FILE keeps the models' scores, so that another threshold needs few new ones.
"""

import argparse
import hashlib
import shelve
from collections import Counter
from pathlib import Path

from rechunking import read
from tables import ABSENT, markdown
from tqdm import tqdm

from pytest_ragquartet.documents import read_documents
from pytest_ragquartet.drafting.logs.candidates import candidates_for
from pytest_ragquartet.drafting.logs.reading import MOST_TURNS, Asked
from pytest_ragquartet.drafting.passages import cut_passages
from pytest_ragquartet.drafting.search import Index
from pytest_ragquartet.golden.mapping.contents import alternating
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.judges.local.models.catalog import ANSWERING, RANKING
from pytest_ragquartet.judges.local.models.runtime import Classifier
from pytest_ragquartet.judges.local.quotes import SURE, QuoteFinder

HALVES = ("tuning", "held-out")
HEADER = (
    *("Corpus", "Questions", "Labelled", "Quotes in a gold passage", "Quotes with the answer"),
    "Labelled with no gold passage",
)


class Remembering(Classifier):
    def __init__(self, model, scores):
        super().__init__(model)
        self.revision, self.scores = model.revision, scores

    def log_odds(self, first, second):
        if (key := digest([self.revision, first, second])) not in self.scores:
            self.scores[key] = super().log_odds(first, second)
        return self.scores[key]


class Hiding:
    def __init__(self, index, ids):
        self.index, self.ids = index, ids

    def search(self, query, limit):
        found = self.index.search(query, limit + 50)
        return [each for each in found if each.page.id not in self.ids][:limit]


def label(finder, index, row):
    """The chunk's id and the quote, or None."""
    history = tuple(alternating(row.get("history", []))[-MOST_TURNS:])
    passages, task = candidates_for(Asked(row["question"], history), index)
    quote = task.accept(finder.find(task))
    if quote.passage is None:
        return None
    return passages[quote.passage].page.id, task.passages[quote.passage][quote.start : quote.end]


def answers_of(row, pages):
    """The marked sentences, or else a reference that is itself words of the gold passage."""
    is_span = any(row["reference"] in pages[id_] for id_ in row["relevant_ids"])
    return row.get("supporting_sentences") or ([row["reference"]] if is_span else [])


def measure(folder, finder, half, most):
    pages = read_documents(folder / "corpus.jsonl").pages
    index, texts = Index(cut_passages(pages)), {page.id: page.text for page in pages}
    rows = read(folder / "questions.jsonl")
    rows.sort(key=lambda row: hashlib.sha256(row["id"].encode()).hexdigest())
    # In a set of freely written references, one that is in its passage is so by chance.
    marks_answers = sum(bool(answers_of(row, texts)) for row in rows) > len(rows) / 2
    counts = Counter()
    for row in tqdm(rows[HALVES.index(half) :: 2][:most], folder.name, disable=None):
        counts["asked"] += 1
        counts["invented"] += bool(label(finder, Hiding(index, row["relevant_ids"]), row))
        if found := label(finder, index, row):
            is_gold = found[0] in row["relevant_ids"]
            has_answer = any(a in found[1] or found[1] in a for a in answers_of(row, texts))
            counts.update(labelled=1, gold=is_gold)
            if marks_answers and answers_of(row, texts):
                counts.update(marked=1, answers=is_gold and has_answer)
    return counts


def cells(name, counts):
    shares = ("labelled", "asked"), ("gold", "labelled"), ("answers", "marked")
    return [
        name,
        str(counts["asked"]),
        *(
            f"{counts[part] / counts[whole]:.0%} ({counts[part]})" if counts[whole] else ABSENT
            for part, whole in (*shares, ("invented", "asked"))
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--scores", required=True)
    parser.add_argument("--half", choices=HALVES, default="held-out")
    parser.add_argument("--most", type=int, default=150, help="questions of each corpus")
    parser.add_argument("--sure", type=float, default=SURE)
    options = parser.parse_args()
    with shelve.open(options.scores) as scores:
        models = Remembering(RANKING, scores), Remembering(ANSWERING, scores)
        finder = QuoteFinder(*models, options.sure)
        found = {f.name: measure(f, finder, options.half, options.most) for f in options.folders}
    found["All"] = sum(found.values(), Counter())
    rows = [cells(name, counts) for name, counts in found.items()]
    print(markdown(f"The {options.half} half", HEADER, rows, f"Threshold: {options.sure}."))


if __name__ == "__main__":
    main()
