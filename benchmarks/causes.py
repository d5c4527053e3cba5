"""Does the gate name the true cause of eight changes that a team might make?

    python benchmarks/causes.py FOLDER SCRATCH [--rows N] [--skip N]

FOLDER holds corpus.jsonl (id, text) and questions.jsonl (question, reference, relevant_ids,
supporting_sentences). The search is BM25. The generator is simulated: it cites the supporting
sentences that were retrieved, and refuses if there are none. The embedded judge scores each change
against a baseline, in SCRATCH. A row counts if it was healthy there, and the change reached it.
"""

import argparse
import json
import math
import os
import re
from collections import Counter
from pathlib import Path

from rechunking import read

from pytest_ragquartet import evaluate

K, CHUNK_WORDS = 3, 40
REFUSAL = "Sorry, the documents do not say."
INVENTION = "A 2019 audit by Deloitte confirmed this."


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


def words(text):
    return re.findall(r"\w+", text.lower())


def bm25(corpus):
    counts = [Counter(words(chunk["text"])) for chunk in corpus]
    holding = Counter(word for count in counts for word in count)
    mean = sum(count.total() for count in counts) / len(counts)

    def score(query, count):
        damping = 1.5 * (0.25 + 0.75 * count.total() / mean)
        return sum(
            math.log((len(corpus) + 1) / (holding[word] + 0.5))
            * count[word]
            / (count[word] + damping)
            for word in query
            if word in count
        )

    def search(query, k):
        ranked = sorted(range(len(corpus)), key=lambda at: -score(query, counts[at]))
        return [corpus[at] for at in ranked[:k]]

    return search


def rechunked(corpus):
    for chunk in corpus:
        parts = chunk["text"].split()
        for at in range(0, len(parts), CHUNK_WORDS):
            yield {"id": f"{chunk['id']}-{at}", "text": " ".join(parts[at : at + CHUNK_WORDS])}


def edited(sentence):
    """Every fifth word is dropped, and every number is one higher."""
    kept = [word for at, word in enumerate(sentence.split(), 1) if at % 5 or word == "."]
    return re.sub(r"\d+", lambda found: str(int(found[0]) + 1), " ".join(kept))


def system(change, corpus, questions):
    """The corpus and the pipeline after a change."""
    facts = {row["question"]: row["supporting_sentences"] for row in questions}
    if change == "an edited document":
        for fact in (fact for each in facts.values() for fact in each):
            corpus = [c | {"text": c["text"].replace(fact, edited(fact))} for c in corpus]
        facts = {question: list(map(edited, each)) for question, each in facts.items()}
    corpus = list(rechunked(corpus)) if change == "re-chunking" else corpus
    search = bm25(corpus)

    def ask(question):
        query = words(question)[: 3 if change == "a worse retriever" else None]
        chunks = search(query, 3 * K if change == "a larger k" else K)
        cited = [
            (fact, number)
            for fact in facts[question]
            for number, chunk in enumerate(chunks, 1)
            if fact in chunk["text"]
        ]
        if change == "a wrong but grounded answer":
            # The sentence that is most like the question, of those that do not answer it.
            others = [
                (sentence, number)
                for number, chunk in enumerate(chunks, 1)
                for sentence in chunk["text"].split(" . ")
                if not any(sentence.strip(" .") in fact for fact in facts[question])
            ]
            cited = [max(others, key=lambda other: len({*words(other[0])} & {*query}))]
        if change == "shuffled citations":
            cited = [(fact, number % len(chunks) + 1) for fact, number in cited]
        sentences = [f"{fact.rstrip(' .')} [{number}]." for fact, number in cited]
        if change == "a harmless rewording":
            sentences = [f"According to the documents, {each}" for each in sentences]
        if change == "an invention":
            sentences.append(INVENTION)
        return {"answer": " ".join(sentences) or REFUSAL, "contexts": chunks}

    return corpus, ask


def lost_a_label(row):
    texts = [chunk.text for chunk in row.output.contexts]
    return not all(any(quote in text for text in texts) for quote in row.case.evidence)


# Each change, with the diagnoses that name it, and the rows that it reaches.
CHANGES = {
    "a worse retriever": ({"retrieval_miss"}, lost_a_label),
    "re-chunking": ({"retrieval_miss", "lost_context"}, lost_a_label),
    "an edited document": ({"stale_label", "reference_conflict"}, lost_a_label),
    "an invention": ({"hallucination"}, bool),
    "a wrong but grounded answer": ({"wrong_answer"}, bool),
    "shuffled citations": ({"bad_citation"}, bool),
    "a larger k": ({"healthy"}, bool),
    "a harmless rewording": ({"healthy"}, bool),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--skip", type=int, default=0, help="leave out the first rows")
    options = parser.parse_args()
    corpus = read(options.folder / "corpus.jsonl")
    questions = [
        q for q in read(options.folder / "questions.jsonl") if q.get("supporting_sentences")
    ]
    questions = questions[options.skip :][: options.rows]
    options.scratch.mkdir(parents=True, exist_ok=True)
    os.chdir(options.scratch)
    fields = ("id", "question", "reference")
    golden = [
        {f: q[f] for f in fields} | {"evidence": q["supporting_sentences"]} for q in questions
    ]
    write(Path("golden.jsonl"), golden)

    def run(change, **settings):
        documents, ask = system(change, corpus, questions)
        write(Path("docs.jsonl"), documents)
        return evaluate(
            "golden.jsonl", ask, judge="local", gate="baseline", docs="docs.jsonl", **settings
        )

    first = run(None, update_baseline=True)
    healthy = {row.id for row in first.rows if row.diagnosis == "healthy"}
    print("baseline:", dict(Counter(row.diagnosis for row in first.rows)))
    limits = {"context_words": 1.5 * first.time_and_size["context_words"]["p95"]}
    for change, (true_causes, reaches) in CHANGES.items():
        result = run(change, limits=limits)
        named = Counter(
            row.diagnosis or row.outcome
            for row in result.rows
            if row.id in healthy and reaches(row)
        )
        right = sum(named[cause] for cause in true_causes)
        checks = [check.name for check in result.checks if check.outcome == "failed"]
        verdict = "green" if result.passed else "red"
        print(f"{change}: {right} of {named.total()}, {verdict} {checks}", dict(named), flush=True)


if __name__ == "__main__":
    main()
