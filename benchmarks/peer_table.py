"""Ours beside the peers, line by line, with the targets."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from measure import IN_FLIGHT, LATENCY, Bench, Run
from tables import ABSENT, markdown, ratio, times

SUITES = ("cached", "cold", "in-flight", "overhead", "scale")
# Ours is to be told from noise at 20 ms. The peers add most of a second or more.
OUR_PAIRS, PEER_PAIRS = 30, 2
NOTES = f"""\
- A run counts only if every row was scored, and a cached one only if it sent the judge nothing.
- Ragas uses its id-based retrieval metrics, and DeepEval writes no reasons.
- "Peak" is the most requests that the stub held at once.
- "Imports aside" runs from the stub's first request to the exit of the process. Its floor is
  requests x {LATENCY} s / {IN_FLIGHT}.
- Prompt characters include the reply's schema.
- The added time is the median and quartiles of the difference between interleaved one-test runs
  with and without `-p no:PLUGIN`. Ragas's plugins are those of LangSmith and huggingface_hub,
  which it requires.
"""


@dataclass(frozen=True)
class Target:
    text: str
    value: float | None
    holds: Callable[[float, float], bool]
    limit: float

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "not measured"
        return "met" if self.holds(self.value, self.limit) else "**missed**"


@dataclass(frozen=True)
class Line:
    work: str
    ours: str
    peers: Mapping[str, str]
    lead: str
    targets: Sequence[Target]


def lead_over(peers: Iterable[float | None], ours: float | None) -> float | None:
    return ratio(min((peer for peer in peers if peer is not None), default=None), ours)


def race(
    work: str, ours: Run, peers: Mapping[str, Run], goal: float, cell: Callable[[Run], str]
) -> Line:
    lead = lead_over((run.seconds for run in peers.values()), ours.seconds)
    cells = {name: cell(run) for name, run in peers.items()}
    target = Target(f"{goal:g}x or more", lead, operator.ge, goal)
    return Line(work, cell(ours), cells, times(lead), [target])


def with_floor(line: Line, text: str, target: Target) -> Line:
    return replace(line, ours=f"{line.ours}; {text}", targets=[*line.targets, target])


def with_peak(run: Run) -> str:
    return run.cell(f"{run.cell()} (peak {run.stats.peak_concurrency})")


def cached(bench: Bench, left_out: Sequence[str]) -> Iterator[Line]:
    job = bench.job(1000)
    ours, bare = bench.cached(bench.ours, job), bench.bare(job)
    peers = {p.name: bench.cached(p, job) for p in bench.peers if p.name not in left_out}
    over = ratio(ours.seconds, bare.seconds)
    yield with_floor(
        race(f"Cached rerun, {job.rows:,} rows", ours, peers, 7, Run.cell),
        f"{times(over)} bare pytest ({bare.cell()})",
        Target("within 1.4x of bare pytest", over, operator.le, 1.4),
    )
    in_python = bench.cached(bench.ours, replace(job, through_evaluate=True))
    yield race("The same through `evaluate`", in_python, peers, 12, Run.cell)


def cold(bench: Bench) -> tuple[Line, Line]:
    """The time at each tool's defaults, and what those same runs sent."""
    job = bench.job(100)
    ours = bench.cold(bench.ours, job)
    peers = {peer.name: bench.cold(peer, job) for peer in bench.peers}
    work = f"Cold, {job.rows} rows, {LATENCY} s a request, defaults"
    return race(work, ours, peers, 2.2, with_peak), traffic(ours, peers)


def traffic(ours: Run, peers: Mapping[str, Run]) -> Line:
    def requests(run: Run) -> float | None:
        return None if run.problem else run.stats.requests / run.rows

    def characters(run: Run) -> float | None:
        return None if run.problem else run.stats.prompt_chars / run.rows

    def cell(run: Run) -> str:
        if run.problem:
            return run.cell()
        embeddings = run.stats.embedding_requests / run.rows
        more = f" (and {embeddings:.3g} embeddings)" if embeddings else ""
        return f"{requests(run):.3g}{more}; {characters(run):,.0f}"

    leads = (lead_over(map(count, peers.values()), count(ours)) for count in (requests, characters))
    return Line(
        "Requests and prompt characters a row",
        cell(ours),
        {name: cell(run) for name, run in peers.items()},
        "; ".join(map(times, leads)),
        [
            Target("2", requests(ours), operator.le, 2),
            Target("at most 9,000", characters(ours), operator.le, 9000),
        ],
    )


def in_flight(bench: Bench) -> Line:
    job, longer = (replace(bench.job(rows), concurrency=IN_FLIGHT) for rows in (100, 200))
    ours, long = bench.cold(bench.ours, job), bench.cold(bench.ours, longer)
    peers = {peer.name: bench.cold(peer, job) for peer in bench.peers}
    text, over = long.cell(), None
    if not long.problem and long.stats.first_request_at is not None:
        busy = long.exit.ended_at - long.stats.first_request_at
        floor = long.stats.requests * LATENCY / IN_FLIGHT
        over = ratio(busy, floor)
        text = f"{busy:.2f} s, {times(over)} the floor ({floor:.2f} s)"
    return with_floor(
        race(f"Cold, {job.rows} rows, {IN_FLIGHT} in flight", ours, peers, 1.8, with_peak),
        f"{longer.rows} rows, imports aside: {text}",
        Target("within 1.2x of the floor", over, operator.le, 1.2),
    )


def overhead(bench: Bench) -> Line:
    ours = bench.overhead(bench.ours, min(OUR_PAIRS * bench.repeat, max(2, bench.max_rows)))
    peers = {p.name: bench.overhead(p, PEER_PAIRS * bench.repeat) for p in bench.peers if p.plugins}
    return Line(
        "Added to an unrelated pytest run",
        ours.cell,
        {name: added.cell for name, added in peers.items()},
        times(lead_over((added.milliseconds for added in peers.values()), ours.milliseconds)),
        [Target("under 20 ms", ours.milliseconds, operator.lt, 20)],
    )


def scale(bench: Bench) -> Line:
    def cell(run: Run) -> str:
        each, megabytes = 1000 * run.exit.seconds / run.rows, run.exit.peak_bytes / 1e6
        return run.cell(f"{run.cell()}, {each:.2f} ms a row, {megabytes:,.0f} MB")

    runs = small, large = [bench.cached(bench.ours, bench.job(rows)) for rows in (10_000, 50_000)]
    growth = ratio(ratio(large.seconds, large.rows), ratio(small.seconds, small.rows))
    peak = None if growth is None else max(run.exit.peak_bytes for run in runs)
    return Line(
        f"{small.rows:,} and {large.rows:,} cached rows",
        f"{'; '.join(map(cell, runs))}; bare pytest: {cell(bench.bare(bench.job(large.rows)))}",
        {},
        ABSENT,
        [
            Target("linear (time a row grows 1.2x at most)", growth, operator.le, 1.2),
            Target("500 MB or less", peak, operator.le, 5e8),
        ],
    )


def lines(bench: Bench, suites: Sequence[str], not_cached: Sequence[str]) -> Iterator[Line]:
    sent = None
    if "cached" in suites:
        yield from cached(bench, not_cached)
    if "cold" in suites:
        line, sent = cold(bench)
        yield line
    if "in-flight" in suites:
        yield in_flight(bench)
    if sent:
        yield sent
    if "overhead" in suites:
        yield overhead(bench)
    if "scale" in suites:
        yield scale(bench)


def table(bench: Bench, suites: Sequence[str], not_cached: Sequence[str]) -> str:
    names = [peer.name for peer in bench.peers]
    rows = [
        [
            line.work,
            line.ours,
            *(line.peers.get(name, ABSENT) for name in names),
            line.lead,
            "; ".join(target.text for target in line.targets),
            "; ".join(target.verdict for target in line.targets),
        ]
        for line in lines(bench, suites, not_cached)
    ]
    header = ["Work", "Ours", *names, "Best peer / ours", "Target", "Result"]
    return markdown("Speed", header, rows, NOTES)
