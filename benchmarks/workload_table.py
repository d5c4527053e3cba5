"""Ours alone on live pipelines, failing rows and xdist, each beside its floor."""

import math
from collections.abc import Iterator
from dataclasses import replace

from contenders import PIPELINE_SECONDS
from measure import IN_FLIGHT, LATENCY, REQUESTS_A_ROW, Bench, Run
from tables import markdown, ratio, times

THREADS = 8
NOTES = f"""\
- A live pipeline takes {PIPELINE_SECONDS} s a call.
- Cold runs have {LATENCY} s a request and `concurrency = {IN_FLIGHT}`.
- Times are of the whole process. A floor that is only waiting leaves out start-up.
"""


def beside_wait(work: str, run: Run, *waits: tuple[float, str]) -> list[str]:
    floor, reason = max(waits)
    return [work, run.cell(), f"{floor:.2f} s: {reason}", times(ratio(run.seconds, floor))]


def beside_bare(work: str, run: Run, bare: Run) -> list[str]:
    floor = f"{bare.cell()}: bare pytest, likewise"
    return [work, run.cell(), floor, times(ratio(run.seconds, bare.seconds))]


def rows(bench: Bench) -> Iterator[list[str]]:
    ours, base = bench.ours, replace(bench.job(100), concurrency=IN_FLIGHT)
    judging = REQUESTS_A_ROW * base.rows * LATENCY / IN_FLIGHT, f"requests, {IN_FLIGHT} at once"
    threaded = replace(base, pipeline="sync", settings=(f"pipeline_workers = {THREADS}",))
    for name, job, at_once in (
        ("Sync pipeline", replace(base, pipeline="sync"), 1),
        (f"Sync pipeline, {THREADS} threads", threaded, THREADS),
        ("Async pipeline", replace(base, pipeline="async"), base.rows),
    ):
        calling = math.ceil(job.rows / at_once) * PIPELINE_SECONDS, f"calls, {at_once} at once"
        yield beside_wait(f"{name}, cold, {job.rows} rows", bench.cold(ours, job), calling, judging)
        yield beside_wait(f"{name}, cached, {job.rows} rows", bench.cached(ours, job), calling)

    job = replace(bench.job(1000), failing=True)
    work = f"Every row fails, cached, {job.rows:,} rows"
    yield beside_bare(work, bench.cached(ours, job), bench.bare(job))

    job = replace(base, pytest_args=("-n2",))
    yield beside_wait(f"`-n2`, cold, {job.rows} rows", bench.cold(ours, job), judging)
    job = replace(bench.job(1000), pytest_args=("-n2",))
    yield beside_bare(f"`-n2`, cached, {job.rows:,} rows", bench.cached(ours, job), bench.bare(job))


def table(bench: Bench) -> str:
    header = ["Work", "Ours", "Floor", "Ours / floor"]
    return markdown("Other workloads", header, rows(bench), NOTES)
