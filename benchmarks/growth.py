"""Time each feature on a job and on one ten times as large, to see how time and memory grow.

    python benchmarks/growth.py [FEATURE...]

It runs this interpreter's copy of the plugin, cut off as run.py does. `embedded` needs the
`local` extra, and the judge's models on disk.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate, product
from pathlib import Path

from commands import PLAIN, run
from make_rows import make_row
from sandbox import HERE, Exit, enter_namespace, stub
from tables import markdown

from pytest_ragquartet.model import QUARTET
from pytest_ragquartet.store.baseline import read_baseline, write_baseline

SEED = 23
SYLLABLES = [consonant + vowel for consonant, vowel in product("bdfgklmnprstvz", "aeiou")]
WORDS = ["".join(each) for each in product(SYLLABLES, repeat=3)][::7]
random.Random(SEED).shuffle(WORDS)
# A few words are common and most are rare, as in real text.
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
EVALUATE = "python -c 'from pytest_ragquartet import evaluate; evaluate()'"

Job = Iterator[tuple[str, Exit]]


@dataclass(frozen=True)
class Project:
    folder: Path
    url: str

    def run(self, command: str, code: int = 0, **variables: str) -> Exit:
        return run(command, self.folder, self.url, code, **variables)

    def git(self, *words: str) -> None:
        who = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run(["git", *who, *words], cwd=self.folder, check=True, capture_output=True)

    def write(self, name: str, lines: Iterable[str]) -> None:
        (self.folder / name).parent.mkdir(exist_ok=True)
        with (self.folder / name).open("w") as file:
            file.writelines(f"{line}\n" for line in lines)

    def golden(self, rows: Iterable[dict], *more: str, pipeline: str = "recorded") -> None:
        self.write("golden.jsonl", map(json.dumps, rows))
        named = ['golden = "golden.jsonl"', f'pipeline = "{pipeline}"', "budget = 1e6"]
        self.write("pyproject.toml", ["[tool.ragquartet]", *named, *more])

    def pages(self, count: int) -> list[str]:
        """Writes pages of about 400 words. Returns a sentence of each."""
        firsts = []
        for number in range(count):
            rng = random.Random(f"{SEED}:{number}")
            sentences = [sentence(rng) for _ in range(28)]
            paragraphs = (" ".join(sentences[at : at + 7]) for at in range(0, 28, 7))
            title = f"## {sentence(rng)[:-1]}?"
            self.write(f"docs/{number}.md", (f"{text}\n" for text in (title, *paragraphs)))
            firsts.append(sentences[8])
        return firsts


def sentence(rng: random.Random) -> str:
    return " ".join(rng.choices(WORDS, cum_weights=WEIGHTS, k=14)).capitalize() + "."


def rows(count: int) -> Iterator[dict]:
    return (make_row(index, SEED) for index in range(count))


def metrics(project: Project, size: int) -> Job:
    def citing(row: dict) -> dict:
        return row | {"answer": row["answer"].replace(".", " [1].")}

    rules = {"must_contain": ["days"], "must_not_contain": ["guaranteed"]}
    criteria = {"criteria": ["The answer is polite.", "The answer gives no legal advice."]}
    limits = "limits = { context_words = 2000 }"
    for title, added, change, setting in (
        ("The quartet", [], dict, ""),
        ("with correctness", ["answer_correctness"], dict, ""),
        ("with citations", ["citation_accuracy"], citing, ""),
        ("with text rules", list(rules), lambda row: row | rules, ""),
        ("with criteria", ["criteria"], lambda row: row | criteria, ""),
        ("with a limit", [], dict, limits),
    ):
        project.golden(map(change, rows(size)), f"metrics = {[*QUARTET, *added]}", setting)
        project.run(EVALUATE)
        yield f"{title}, cached, in pytest", project.run(PLAIN)
        yield f"{title}, cached, in `evaluate`", project.run(EVALUATE)


def adopt(project: Project, size: int) -> None:
    project.golden(rows(size), 'gate = "baseline"', f"metrics = {list(QUARTET)}")
    project.run(f"{PLAIN} --rag-update-baseline")
    project.git("init", "-q")
    project.git("add", "golden.jsonl", "pyproject.toml", ".ragquartet/baseline.jsonl")
    project.git("commit", "-qm", "Adopt")


def review(project: Project, size: int) -> Job:
    adopt(project, size)
    for number in range(1, 5):
        project.run(f"{PLAIN} --rag-shard={number}/4 --rag-report={number}.json")
    yield "`merge` of four shards", project.run("ragquartet merge 1.json 2.json 3.json 4.json")
    worse = (row | {"relevant_ids": ["x"]} if n % 3 else row for n, row in enumerate(rows(size)))
    project.write("golden.jsonl", map(json.dumps, worse))
    project.run(f"{PLAIN} --rag-update-baseline --rag-reason=Why")
    yield "A cached run with a baseline", project.run(PLAIN)
    yield "the same with `--rag-since`", project.run(f"{PLAIN} --rag-since=HEAD")


def history(project: Project, size: int) -> Job:
    adopt(project, 300)
    path, rng = project.folder / ".ragquartet/baseline.jsonl", random.Random(SEED)
    stored = read_baseline(path, path.name)
    for number in range(size - 1):
        for key in rng.sample(list(stored), 10):
            scores = {**stored[key].scores, "context_recall": rng.choice([0.0, 0.5, 1.0])}
            low = ("context_recall",) if scores["context_recall"] < 1 else ()
            stored[key] = replace(stored[key], scores=scores, low=low)
        write_baseline(path, stored.values())
        project.git("commit", "-qam", f"Change {number}")
    yield "`history` of 300 rows, with its page", project.run("ragquartet history -o trend.html")


def documents(project: Project, size: int) -> Job:
    quotes, rng = project.pages(size), random.Random(SEED)
    draft = "ragquartet draft --docs docs --rows 30"
    yield "`draft`, 30 rows by an LLM", project.run(f"{draft} -o a.jsonl")
    yield "`draft` with no LLM", project.run(f"{draft} --judge local -o b.jsonl")
    asked = [f"What is {' '.join(quote.lower().split()[2:9])}?" for quote in quotes]
    project.write("log.txt", rng.choices(asked, k=10 * size))
    yield "`draft` from ten log lines a page", project.run(f"{draft} --logs log.txt -o c.jsonl")
    labels = [sentence(rng) if n % 10 == 0 else quote for n, quote in enumerate(quotes)]
    lines = ({"id": n, "question": asked[n], "evidence": [each]} for n, each in enumerate(labels))
    project.write("golden.jsonl", map(json.dumps, lines))
    check = "ragquartet check golden.jsonl --docs docs"
    yield "`check --docs`, a row a page, a tenth stale", project.run(check, 4)


def streams(project: Project, size: int) -> Job:
    events = [{"contexts": [{"id": "a", "text": "Some text."}]}]
    events += ({"answer": f"{word} "} for word in WORDS[:size])
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()

    class Streaming(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Streaming) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        asked = ({"question": f"Why {n}?", "relevant_ids": ["a"]} for n in range(50))
        url = f"http://127.0.0.1:{server.server_port}"
        project.golden(asked, 'metrics = ["context_recall"]', pipeline=url)
        yield "50 streamed answers", project.run(PLAIN)
        server.shutdown()


def embedded(project: Project, size: int) -> Job:
    home = os.environ.get("HF_HOME") or str(Path.home() / ".cache/huggingface")
    project.golden(rows(size), 'judge = "local"', 'gate = "baseline"')
    yield "The embedded judge, cold", project.run(f"{PLAIN} --rag-update-baseline", HF_HOME=home)


# Each with its smaller size.
FEATURES: dict[Callable[[Project, int], Job], tuple[int, str]] = {
    metrics: (300, "rows"),
    review: (300, "rows"),
    history: (50, "commits"),
    documents: (1_000, "pages"),
    streams: (500, "events"),
    embedded: (10, "rows"),
}


def table_rows(names: list[str]) -> Iterator[list[str]]:
    for feature, (size, unit) in FEATURES.items():
        if names and feature.__name__ not in names:
            continue
        results = []
        for each in (size, 10 * size):
            with (
                tempfile.TemporaryDirectory() as folder,
                stub(HERE / "stub_rules.py", "--latency=0") as url,
            ):
                results.append(dict(feature(Project(Path(folder), url), each)))
        for title in results[0]:
            ends = [result[title] for result in results]
            cells = [f"{end.seconds:.2f} s, {end.peak_bytes / 1e6:.0f} MB" for end in ends]
            print(title, *cells, sep="; ", file=sys.stderr, flush=True)
            yield [title, f"{size:,} {unit}", *cells]


if __name__ == "__main__":
    enter_namespace()
    print(
        markdown(
            "Growth", ["Work", "Size", "At that size", "At ten times"], table_rows(sys.argv[1:]), ""
        )
    )
