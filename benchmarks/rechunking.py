"""Does recall on `evidence` stay right when a corpus is cut up anew?

    python benchmarks/rechunking.py FOLDER

FOLDER holds corpus.jsonl (id, text) and questions.jsonl (relevant_ids, supporting_sentences). Each
question retrieves a random part of its passage's chunks among others, in random order. The truth
comes from word positions, which the matcher never sees.
"""

import json
import random
import re
import sys
from pathlib import Path

from pytest_ragquartet.metrics.matching import match_labels
from pytest_ragquartet.model import Case, Context


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def places(quote, words):
    wanted = quote.split()
    starts = (at for at in range(len(words)) if words[at : at + len(wanted)] == wanted)
    return [set(range(at, at + len(wanted))) for at in starts]


def is_found(quote, chunks):
    case = Case(id="", question="", evidence=(quote,))
    return not match_labels(case, [Context(chunk) for chunk in chunks]).missing


def near_misses(quote):
    renumbered = re.sub(r"(?<= )\d+(?= )", lambda found: str(int(found[0]) + 1), quote, count=1)
    negated = re.sub(r" (is|was|are|were|has|can) (?!not)", r" \1 not ", quote, count=1)
    return {renumbered, negated} - {quote}


def measure(corpus, questions, width, overlap):
    def cut(words):
        return [range(len(words))[at : at + width] for at in range(0, len(words), width - overlap)]

    def texts(words, spans):
        return [" ".join(words[span.start : span.stop]) for span in spans]

    chance = random.Random(0)
    tally = dict.fromkeys(("quotes", "there", "missed", "imagined", "near", "fooled"), 0)
    for question in questions:
        text = corpus[question["relevant_ids"][0]]
        words = text.split()
        others = [corpus[id] for id in chance.sample(sorted(corpus), 3) if corpus[id] != text]
        noise = [chance.choice(texts(other.split(), cut(other.split()))) for other in others]
        for spans in (cut(words), [span for span in cut(words) if chance.random() < 0.5]):
            chunks = texts(words, spans) + noise
            chance.shuffle(chunks)
            for quote in question["supporting_sentences"]:
                if not (where := places(quote, words)):
                    continue
                # A full stop alone is no part of what a quote says.
                got = set().union(*spans) | {
                    n for n, w in enumerate(words) if not re.search(r"\w", w)
                }
                there, found = any(place <= got for place in where), is_found(quote, chunks)
                tally["quotes"] += 1
                tally["there"] += there
                tally["missed"] += there and not found
                tally["imagined"] += found and not there
        for quote in question["supporting_sentences"]:
            for altered in near_misses(quote) if quote in text else ():
                changed = text.replace(quote, altered).split()
                tally["near"] += 1
                tally["fooled"] += is_found(quote, texts(changed, cut(changed)))
    return tally


def main():
    folder = Path(sys.argv[1])
    corpus = {row["id"]: row["text"] for row in read(folder / "corpus.jsonl")}
    questions = read(folder / "questions.jsonl")
    print("| Words a chunk | Overlap | Quotes | Whole | Missed | Imagined | Altered | Matched |")
    print("|---" * 8 + "|")
    for width in (50, 100, 200):
        for overlap in (0, width // 5):
            cells = [width, overlap, *measure(corpus, questions, width, overlap).values()]
            print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
