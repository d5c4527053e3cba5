"""How each tool is given a job, and how to tell what it really scored."""

import json
import math
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from make_rows import make_row
from peers import promptfoo_io
from peers.common import ROWS_FILE, SCORES_FILE
from sandbox import HERE, LOG_FILE

from pytest_ragquartet.model import QUARTET

PIPELINE_SECONDS = 0.1
METRICS = 4
# An empty table stops pytest from looking for settings in the folders above.
PYPROJECT = "[tool.pytest.ini_options]\n"
# It ends with a line like pytest's, from which the rows are counted.
EVALUATE = f"""\
from pytest_ragquartet import evaluate
run = evaluate({ROWS_FILE!r})
print(sum(row.outcome == "passed" for row in run.rows), "passed in 0s")
"""

Launch = tuple[list[str], dict[str, str]]  # a command and its variables


@dataclass(frozen=True)
class Job:
    rows: int
    seed: int = 0
    latency: float = 0.0
    concurrency: int = 0  # 0 is the tool's default
    priming: bool = False
    stub_flags: tuple[str, ...] = ()
    dead_endpoint: bool = False
    # The rest are for ours alone.
    pipeline: Literal["recorded", "sync", "async"] = "recorded"
    settings: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    failing: bool = False
    through_evaluate: bool = False

    def each_row(self) -> Iterator[dict[str, Any]]:
        """Streamed, because a child's peak memory is never reported below its parent's."""
        change = {"relevant_ids": ["never-retrieved"]} if self.failing else {}
        return (make_row(index, self.seed) | change for index in range(self.rows))


def pytest_count(job: Job, folder: Path) -> int:
    """How many items ended as the job expects, by the closing line of the last run there."""
    outcome = "failed" if job.failing else "passed"
    log = (folder / LOG_FILE).read_text(errors="replace")
    closing = re.findall(r"^\d+ \w+.* in [\d.]+s.*$", log, re.MULTILINE)
    count = re.search(rf"(\d+) {outcome}\b", closing[-1]) if closing else None
    return int(count[1]) if count else 0


@dataclass(frozen=True)
class Contender(ABC):
    name: str
    program: Path
    plugins: tuple[str, ...] = ()  # the pytest plugins that installing it adds

    rules = HERE / "peers" / "peer_rules.py"

    def pytest(self, *args: str) -> list[str]:
        return [str(self.program), "-m", "pytest", "-q", *args]

    @abstractmethod
    def prepare(self, job: Job, folder: Path, url: str) -> Launch:
        """Write what the tool needs beside the rows, and remove the last run's results."""

    @abstractmethod
    def rows_scored(self, job: Job, folder: Path) -> int: ...


class Ours(Contender):
    rules = HERE / "stub_rules.py"

    def prepare(self, job: Job, folder: Path, url: str) -> Launch:
        shutil.rmtree(folder / ".pytest_cache", ignore_errors=True)
        # The peers are timed on the same four metrics.
        settings = [f"metrics = {list(QUARTET)}", *job.settings]
        if job.concurrency:
            settings.append(f"concurrency = {job.concurrency}")
        if job.priming:
            settings.append("budget = 1000")
        if job.pipeline == "recorded":
            settings.append('pipeline = "recorded"')
            (folder / "conftest.py").unlink(missing_ok=True)
        else:
            shutil.copy2(HERE / "live_pipeline.py", folder / "conftest.py")
        lines = [PYPROJECT, "[tool.ragquartet]", *settings, ""]
        (folder / "pyproject.toml").write_text("\n".join(lines))
        env = {"BENCH_PIPELINE": job.pipeline, "BENCH_PIPELINE_SECONDS": str(PIPELINE_SECONDS)}
        if job.through_evaluate:
            return [str(self.program), "-c", EVALUATE], env
        return self.pytest(f"--rag-golden={ROWS_FILE}", *job.pytest_args), env

    def rows_scored(self, job: Job, folder: Path) -> int:
        return pytest_count(job, folder)


class PythonPeer(Contender):
    def prepare(self, job: Job, folder: Path, url: str) -> Launch:
        (folder / SCORES_FILE).unlink(missing_ok=True)
        env = {"BENCH_CONCURRENCY": str(job.concurrency), "BENCH_PRIMING": "1" * job.priming}
        return [str(self.program), str(HERE / "peers" / f"run_{self.name.lower()}.py")], env

    def rows_scored(self, job: Job, folder: Path) -> int:
        path = folder / SCORES_FILE
        return complete_rows(json.loads(path.read_text())) if path.exists() else 0


class Promptfoo(Contender):
    def prepare(self, job: Job, folder: Path, url: str) -> Launch:
        (folder / SCORES_FILE).unlink(missing_ok=True)
        promptfoo_io.write_config(folder, job.each_row())
        command = [str(self.program), "eval", "--no-table", "--no-progress-bar", "--no-write"]
        command += ["-o", SCORES_FILE, *(["-j", str(job.concurrency)] if job.concurrency else [])]
        # It posts a "telemetry disabled" event even when opted out: end that at the stub.
        return command, {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}

    def rows_scored(self, job: Job, folder: Path) -> int:
        path = folder / SCORES_FILE
        return complete_rows(promptfoo_io.read_scores(path.read_text())) if path.exists() else 0


def complete_rows(rows: list[list[float | None]]) -> int:
    return sum(sum(s is not None and not math.isnan(s) for s in row) == METRICS for row in rows)


def peers_in(root: Path) -> dict[str, Contender]:
    return {
        # Ragas has no plugin of its own, but requires packages that have.
        "ragas": PythonPeer(
            "Ragas", root / "ragas/bin/python", ("langsmith_plugin", "huggingface_hub")
        ),
        "deepeval": PythonPeer("DeepEval", root / "deepeval/bin/python", ("deepeval",)),
        "promptfoo": Promptfoo("promptfoo", root / "promptfoo/node_modules/.bin/promptfoo"),
    }
