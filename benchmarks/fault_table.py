"""Ours alone against a judge that misbehaves."""

from collections.abc import Iterator
from dataclasses import replace

from contenders import Job
from judge_stub import FAULTS
from measure import LATENCY, Bench
from tables import ABSENT, markdown


def cases(job: Job) -> Iterator[tuple[str, Job]]:
    for kind in FAULTS:
        yield f"10% {kind}", replace(job, stub_flags=(f"--fault={kind}:0.1",))
    yield "Takes 8 at a time", replace(job, latency=LATENCY, stub_flags=("--max-concurrent=8",))
    yield "Wrong key", replace(job, stub_flags=("--require-key=another-dummy-key",))
    yield "Dead endpoint", replace(job, dead_endpoint=True)


def rows(bench: Bench, settings: tuple[str, ...]) -> Iterator[list[str]]:
    for name, job in cases(replace(bench.job(100), settings=settings)):
        run = bench.cold_once(bench.ours, job)
        ended = run.exit
        yield [
            name,
            "unknown" if ended.code < 0 else f"{run.scored} of {run.rows}",
            ABSENT if job.dead_endpoint else str(run.stats.requests),
            str(run.stats.faults or ABSENT),
            f"{ended.seconds:.2f} s",
            ended.status,
        ]


def table(bench: Bench, settings: tuple[str, ...]) -> str:
    header = ["Fault", "Rows scored", "Requests", "Faults injected", "Time", "End"]
    shown = ", ".join(f"`{setting}`" for setting in settings) or "the defaults"
    notes = (
        f"- One cold run each, killed after {bench.timeout:g} s. Settings: {shown}.\n"
        f"- Replies take no time, or {LATENCY} s from the server that takes 8 at a time.\n"
    )
    return markdown("Faults", header, rows(bench, settings), notes)
