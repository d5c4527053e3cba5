"""Time a job cold or cached, or bare pytest, and say when a run does not count."""

import json
import shutil
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from contenders import PYPROJECT, Contender, Job, Ours, pytest_count
from judge_stub import Stats
from peers.common import ROWS_FILE
from sandbox import LOG_FILE, Exit, stats_of, stub, timed

# A run of this many seconds is not repeated.
LONG_RUN = 20
LATENCY = 0.5
IN_FLIGHT = 16
REQUESTS_A_ROW = 2  # the least that ours can score one of these rows with
KEY = "dummy-key"
PORT = 18080  # fixed, in case a peer's cache is keyed by URL
CLOSED_URL = f"http://127.0.0.1:{PORT + 1}"  # nothing else listens in our namespace
BARE_TESTS = """\
import pytest

@pytest.mark.parametrize("row", range({count}))
def test_row(row):
    {body}
"""


@dataclass(frozen=True)
class Run:
    exit: Exit
    rows: int
    scored: int
    expected_code: int = 0
    stats: Stats = field(default_factory=Stats)
    objection: str | None = None  # from the stub's side

    @property
    def problem(self) -> str | None:
        if self.scored != self.rows or self.exit.code != self.expected_code:
            return f"{self.scored:,} of {self.rows:,} rows scored, {self.exit.status}"
        return self.objection

    @property
    def seconds(self) -> float | None:
        """None if the run does not count."""
        return None if self.problem else self.exit.seconds

    def cell(self, text: str = "") -> str:
        if self.problem:
            return f"not counted: {self.problem}"
        return text or f"{self.exit.seconds:.2f} s"


@dataclass(frozen=True)
class Overhead:
    milliseconds: float | None
    cell: str


def median_run(runs: Sequence[Run]) -> Run:
    """The slower of the middle runs, unless one does not count."""
    middle = sorted(runs, key=lambda run: run.exit.seconds)[len(runs) // 2]
    return next((run for run in runs if run.problem), middle)


@dataclass(frozen=True)
class Bench:
    ours: Ours
    peers: Sequence[Contender]
    work: Path
    seed: int
    repeat: int
    max_rows: int
    timeout: float

    def job(self, rows: int) -> Job:
        return Job(min(rows, self.max_rows), self.seed)

    def empty_folder(self, name: str) -> Path:
        folder = self.work / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def logged(self, what: str, run: Run, folder: Path) -> Run:
        """Show progress, and keep the output of a run that does not count."""
        note = f"{what}, {run.rows:,} rows: {run.cell()}"
        if run.problem:
            kept = self.work / f"problem-{run.exit.ended_at:.3f}.log"
            note += f" (see {shutil.copy(folder / LOG_FILE, kept)})"
        print(note, file=sys.stderr, flush=True)
        return run

    def once(self, who: Contender, job: Job, folder: Path) -> Run:
        with (folder / ROWS_FILE).open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in job.each_row())
        with stub(who.rules, f"--port={PORT}", f"--latency={job.latency}", *job.stub_flags) as url:
            command, env = who.prepare(job, folder, url)
            env |= {
                "ANTHROPIC_BASE_URL": CLOSED_URL if job.dead_endpoint else url,
                "OPENAI_BASE_URL": f"{url}/v1",
                "ANTHROPIC_API_KEY": KEY,
                "OPENAI_API_KEY": KEY,
            }
            ended = timed(command, folder, env, self.timeout)
            stats = stats_of(url)
        return Run(ended, job.rows, who.rows_scored(job, folder), int(job.failing), stats)

    def cold_once(self, who: Contender, job: Job) -> Run:
        folder = self.empty_folder(f"cold-{who.name}")
        run = self.once(who, job, folder)
        if run.stats.requests < REQUESTS_A_ROW * job.rows:
            run = replace(run, objection=f"only {run.stats.requests:,} requests")
        elif who is self.ours and 0 < job.concurrency < run.stats.peak_concurrency:
            run = replace(run, objection=f"{run.stats.peak_concurrency} requests in flight")
        return self.logged(f"{who.name}, cold", run, folder)

    def cold(self, who: Contender, job: Job) -> Run:
        job = replace(job, latency=LATENCY)
        return self.repeated(self.cold_once(who, job), lambda: self.cold_once(who, job))

    def repeated(self, first: Run, again: Callable[[], Run]) -> Run:
        more = self.repeat - 1 if first.exit.seconds < LONG_RUN else 0
        return median_run([first, *(again() for _ in range(more))])

    def cached(self, who: Contender, job: Job) -> Run:
        """Priming takes longer than all else, so a cache is kept for as long as it serves."""
        folder = self.work / f"cached-{who.name}-{job.seed}-{job.rows}"

        def rerun() -> Run:
            run = self.once(who, job, folder)
            if run.stats.requests:
                run = replace(run, objection=f"{run.stats.requests:,} requests")
            return self.logged(f"{who.name}, cached", run, folder)

        primed = folder / "primed"
        first = rerun() if primed.exists() else None
        if first is None or first.problem:
            priming = Job(job.rows, job.seed, concurrency=IN_FLIGHT, priming=True)
            run = self.once(who, priming, self.empty_folder(folder.name))
            if self.logged(f"{who.name}, priming", run, folder).problem:
                return run
            primed.touch()
            first = rerun()
        return self.repeated(first, rerun)

    def bare_project(self, job: Job) -> Path:
        folder = self.empty_folder("bare")
        body = 'pytest.fail("No.", pytrace=False)' if job.failing else "pass"
        (folder / "test_bare.py").write_text(BARE_TESTS.format(count=job.rows, body=body))
        (folder / "pyproject.toml").write_text(PYPROJECT)
        return folder

    def bare_once(self, who: Contender, job: Job, folder: Path, *, plugin: bool) -> Run:
        off = [] if plugin else [word for name in who.plugins for word in ("-p", f"no:{name}")]
        ended = timed(who.pytest(*off, *job.pytest_args), folder, {}, self.timeout)
        count = pytest_count(job, folder)
        return Run(ended, job.rows, count, int(job.failing))

    def bare(self, job: Job) -> Run:
        """Pytest without our plugin on as many empty items, after a run that compiles them."""
        folder = self.bare_project(job)
        runs = [
            self.bare_once(self.ours, job, folder, plugin=False) for _ in range(self.repeat + 1)
        ]
        return self.logged("bare pytest", median_run(runs[1:]), folder)

    def overhead(self, who: Contender, pairs: int) -> Overhead:
        """What the plugin adds to one test. The order alternates, so that drift cancels out."""
        job = Job(1)
        folder = self.bare_project(job)
        self.bare_once(who, job, folder, plugin=True)  # pytest compiles plugins on its first run
        differences = []
        for pair in range(pairs):
            seconds = {}
            for plugin in (True, False) if pair % 2 else (False, True):
                run = self.bare_once(who, job, folder, plugin=plugin)
                if run.problem:
                    return Overhead(None, self.logged(f"{who.name}, one test", run, folder).cell())
                seconds[plugin] = run.exit.seconds
            differences.append(1000 * (seconds[True] - seconds[False]))
        low, middle, high = statistics.quantiles(differences, method="inclusive")
        return Overhead(middle, f"{middle:,.0f} ms ({low:,.0f} to {high:,.0f}; {pairs} pairs)")
