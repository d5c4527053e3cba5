"""Measures the LLM prompts offline, on any labelled file that `ragquartet calibrate` reads.

    python benchmarks/relay.py FOLDER LABELLED... [--sample N] [--parts N]

Each call scores what it can from the replies in FOLDER, through the product's own parser. It
writes the exact requests that are still open to FOLDER/requests-N.txt, with no label in them.
Have a language model answer each such file, as its first lines say, and call this again. A row
takes two rounds. When nothing is open, the figures are printed.

The replies are those of whoever answered, so they are never put in the cache.
"""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_ragquartet.calibration.judging import judge_all
from pytest_ragquartet.calibration.labelled import LABELS, LabelledAnswer, read_labelled
from pytest_ragquartet.calibration.summary import metric_lines
from pytest_ragquartet.engine.builtin import pytest_ragquartet_metrics
from pytest_ragquartet.errors import BadReply, RowError
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.judges.llm.messages import read_json, user_message
from pytest_ragquartet.protocols import JudgeTraits, Reply
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.tasks import Task

_HOW = """\
Each request below stands alone. Answer it as a model that was given only its system prompt and its
message, with JSON that fits the schema. Write one line for each request to {replies}:
{{"id": "the request's id", "reply": your JSON}}
"""


class Relay:
    """A judge whose replies come from files."""

    name = "offline"
    traits = JudgeTraits(uses_prompts=True, is_free=True, can_answer=lambda task: bool(task.prompt))

    def __init__(self, folder: Path) -> None:
        files = sorted(folder.glob("replies-*.jsonl"), key=lambda file: file.stat().st_mtime)
        lines = (line for file in files for line in file.read_text("utf-8").split("\n"))
        entries = [json.loads(line) for line in lines if line.strip()]
        self._replies = {entry["id"]: entry["reply"] for entry in entries}
        self.open: dict[str, Task[Any]] = {}
        self.refused: dict[str, str] = {}
        # The characters of each reply that was used.
        self.sizes: dict[str, int] = {}

    def recipe(self, kind: str) -> Mapping[str, Any]:
        return {}

    def start(self) -> None:
        pass

    async def send(self, task: Task[Any], max_output_tokens: int) -> Reply:
        return Reply(digest([task.prompt, task.schema, user_message(task)])[:10])

    def parse(self, task: Task[Any], reply: Reply) -> Any:
        if (id_ := reply.content) in self._replies:
            text = json.dumps(self._replies[id_], ensure_ascii=False, separators=(",", ":"))
            try:
                result = task.accept(task.parse(read_json(text, task.schema)))
            except BadReply as fault:
                # The product would ask again too.
                self.refused[id_] = str(fault)
            else:
                self.sizes[id_] = len(text)
                return result
        self.open[id_] = task
        raise RowError("The request is open.")

    async def close(self) -> None:
        pass


def request_file(requests: Sequence[tuple[str, Task[Any]]], replies: Path) -> Iterator[str]:
    yield _HOW.format(replies=replies)
    prompt = None
    for id_, task in requests:
        if task.prompt != prompt:
            prompt = task.prompt
            yield f"===== SYSTEM PROMPT of the next requests\n{prompt}"
            yield f"===== SCHEMA\n{json.dumps(task.schema)}"
        yield f"===== REQUEST {id_}\n{user_message(task)}"


def write_requests(folder: Path, tasks: Mapping[str, Task[Any]], parts: int) -> Iterator[Path]:
    for old in folder.glob("requests-*.txt"):
        old.unlink()
    # By hash, so that neither the order nor the neighbours give a label away.
    ordered = sorted(tasks.items(), key=lambda request: (request[1].kind, request[0]))
    for number in range(min(parts, len(ordered))):
        requests = ordered[number::parts]
        replies = folder / f"replies-{digest([id_ for id_, _ in requests])[:6]}.jsonl"
        path = folder / f"requests-{number + 1}.txt"
        path.write_text("\n\n".join(request_file(requests, replies)) + "\n", "utf-8")
        yield path


def sample(answers: list[LabelledAnswer], size: int | None) -> list[LabelledAnswer]:
    """Chosen by hash. Each combination of labels gets an equal share, if it has enough answers."""
    kinds: dict[object, list[LabelledAnswer]] = {}
    for answer in sorted(answers, key=lambda each: digest([each.case.id, each.output.answer])):
        kinds.setdefault(tuple(answer.labels.items()), []).append(answer)
    by_rank = sorted(
        ((rank, answer) for alike in kinds.values() for rank, answer in enumerate(alike)),
        key=lambda ranked: ranked[0],
    )
    return [answer for _, answer in by_rank[:size]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, help="this many answers of each file")
    parser.add_argument("--parts", type=int, default=1, help="split the requests into files")
    parser.add_argument("--worst", type=int, default=0, help="disagreements to show")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    relay, metrics = Relay(options.folder), {m.name: m for m in pytest_ragquartet_metrics()}
    settings = replace(Settings(folder=options.folder), cache_mode="off")
    sets = {file.name: sample(read_labelled(file)[0], options.sample) for file in options.files}
    judged = {
        name: judge_all(answers, metrics, relay, settings, 1, lambda: None)[0][0]
        for name, answers in sets.items()
    }
    for id_, fault in relay.refused.items():
        print(f"The reply to {id_} was refused: {fault}")
    for path in write_requests(options.folder, relay.open, options.parts):
        print(f"Answer {path}")
    if relay.open:
        print(f"{len(relay.open)} requests are open.")
        return
    everything = [one for results in judged.values() for one in results]
    for title, results in {**judged, "all": everything}.items():
        for name in LABELS:
            if any(name in one.answer.labels for one in results):
                lines = metric_lines(name, metrics[name].threshold, [results], options.worst)
                print(f"{title}:", "\n".join(lines))
    characters = sum(relay.sizes.values()) / len(everything)
    print(f"{characters:,.0f} characters of reply for each answer")


if __name__ == "__main__":
    main()
