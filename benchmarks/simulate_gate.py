"""Simulates the suite gate: false alarms, power, the detectable drop and interval coverage.

Each verdict comes from the product's own `decide`. Every cell has its own seed, so the tables do
not depend on the number of processes.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from random import Random
from statistics import fmean

from tables import markdown

from pytest_ragquartet.baseline_row import Snapshot
from pytest_ragquartet.engine.builtin import pytest_ragquartet_metrics
from pytest_ragquartet.gate.stats.drops import Pair, Sample, find_drops
from pytest_ragquartet.gate.stats.intervals import change_interval, mean_interval
from pytest_ragquartet.gate.suite_checks import testable
from pytest_ragquartet.model import QUARTET, Case, Quartet, RagOutput, RowKey
from pytest_ragquartet.results import Measurement, RunResult, SetPlan
from pytest_ragquartet.run.verdict import decide
from pytest_ragquartet.usage import Usage

MIN_EFFECT, TOLERANCE, THRESHOLD = 0.02, 0.2, 0.7
METRICS = [metric for metric in pytest_ragquartet_metrics() if metric.name in QUARTET]
SIZES = (5, 20, 100, 1000)
Scores = Sequence[float]
# A row's four scores in the baseline, or None if it is new, and its four scores now.
Row = tuple[Scores | None, Scores]
Draw = Callable[[Random], float]


def pick(chances: Mapping[float, float], otherwise: float = 0.0) -> Draw:
    values, weights = [*chances, otherwise], [*chances.values(), 1 - sum(chances.values())]
    return lambda rng: rng.choices(values, weights)[0]


def normal(mean: float, deviation: float, least: float = -1.0) -> Draw:
    return lambda rng: min(1.0, max(least, rng.gauss(mean, deviation)))


def mixed(chance: float, rare: Draw, usual: Draw) -> Draw:
    return lambda rng: rare(rng) if rng.random() < chance else usual(rng)


def stepping(step: float, moving: float, drop: float) -> Draw:
    """A share of the rows moves by a step either way. The drop comes from more of them falling."""
    falling = min(1.0, moving / 2 + drop / step)
    return pick({-step: falling, step: min(moving / 2, 1 - falling)})


# Each way to draw a score, with its true mean.
SCORES = {
    "0 or 1, mean 0.5": (pick({1: 0.5}), 0.5),
    "0 or 1, mean 0.9": (pick({1: 0.9}), 0.9),
    "mostly 1, some fractions": (pick({0: 0.02, 1 / 2: 0.04, 2 / 3: 0.06}, otherwise=1), 0.94),
    "continuous, wide": (lambda rng: rng.random() ** 0.5, 2 / 3),
    "continuous, tight": (normal(0.8, 0.03, least=0), 0.8),
    "tight, with 5% zeros": (mixed(0.05, pick({}), normal(0.8, 0.03, least=0)), 0.76),
}


def independent(draw: Draw) -> Callable[[Random], Scores]:
    return lambda rng: [draw(rng) for _ in QUARTET]


def correlated(rng: Random) -> Scores:
    shared = rng.random() ** 0.5
    return [0.7 * shared + 0.3 * rng.random() ** 0.5 for _ in QUARTET]


# Ways to draw a row's four scores. Every run draws them anew.
UNCHANGED: dict[str, Callable[[Random], Scores]] = {
    "0 or 1, mean 0.9": independent(SCORES["0 or 1, mean 0.9"][0]),
    "mostly 1, some fractions": independent(SCORES["mostly 1, some fractions"][0]),
    "0 or 1, mean 0.8, all four alike": lambda rng: [float(rng.random() < 0.8)] * 4,
    "0 or 1, mean 0.5": independent(SCORES["0 or 1, mean 0.5"][0]),
    "continuous, wide": independent(SCORES["continuous, wide"][0]),
    "continuous, correlated": correlated,
}
# Differences with a mean of -0.07. All but the last have a deviation of 0.2, which whole
# steps cannot have at that mean.
DROPS = {
    "continuous": normal(-0.07, 0.2),
    "82% still, 16% fall by 0.5, 2% rise by 0.5": stepping(0.5, 0.0396, 0.07),
    "88% still, 10% fall by 0.5, 2% fall by 1": pick({-0.5: 0.1004, -1: 0.0198}),
    "93% still, 7% fall by 1 (deviation 0.26)": stepping(1, 0, 0.07),
}
# Differences for a drop of any size.
NOISES: dict[str, Callable[[float], Draw]] = {
    "deviation 0.2; all rows shift": lambda drop: normal(-drop, 0.2),
    "no noise; rows fall by 1": partial(stepping, 1, 0),
    "10% move by 1; more fall": partial(stepping, 1, 0.1),
    "20% move by 0.5; more fall": partial(stepping, 0.5, 0.2),
    "deviation 0.2; a few rows fall by 1": lambda drop: mixed(drop, pick({-1: 1}), normal(0, 0.2)),
}


def _snapshot(key: RowKey, scores: Scores) -> Snapshot:
    named = dict(zip(QUARTET, scores, strict=True))
    low = tuple(name for name, score in named.items() if score < THRESHOLD)
    return Snapshot(
        key=key,
        scores=named,
        low=low,
        retrieved=(),
        relevant=(),
        answer=None,
        claims=(),
        inputs="",
        judge=None,
    )


def verdict(rows: Sequence[Row]) -> RunResult:
    """What the suite gate makes of these scores, with its default settings."""
    case = Case(id="row", question="Why?", relevant_ids=("page",))
    output, thresholds = RagOutput("Because.", ()), dict.fromkeys(QUARTET, THRESHOLD)
    keys = [RowKey("set", f"{n:05}", None) for n in range(len(rows))]
    measured = [
        Measurement(
            key=key,
            case=case,
            output=output,
            quartet=Quartet(scores=dict(zip(QUARTET, now, strict=True))),
            thresholds=thresholds,
            applies=QUARTET,
            noisy=QUARTET,
            before=_snapshot(key, was) if was else None,
        )
        for key, (was, now) in zip(keys, rows, strict=True)
    ]
    known = [row.before for row in measured if row.before]
    plan = SetPlan(
        name="set",
        judge=None,
        gate="suite",
        compared=True,
        metrics={metric.name: metric.half for metric in METRICS},
        tolerance=TOLERANCE,
        min_effect=MIN_EFFECT,
        tested=((None, testable(METRICS, [case] * len(rows), known)),),
        is_whole=True,
        expected=tuple(keys),
    )
    return decide([plan], measured, Usage())


def _red_rate(draw_rows: Callable[[], Sequence[Row]], trials: int) -> float:
    return fmean(not verdict(draw_rows()).passed for _ in range(trials))


def _one_of_four(difference: float) -> Row:
    """The other three metrics stand still, which leaves this one the strictest level."""
    was = min(1.0, 1 - difference)
    return (1, 1, was, 1), (1, 1, was + difference, 1)


def false_alarms(shape: str, rows: int, trials: int, new: float = 0) -> tuple[float]:
    """How often two runs of one noisy system are red. `new` is the share of rows with no pair."""
    rng, draw = Random(f"false alarms {shape} {rows}"), UNCHANGED[shape]
    old = rows - round(rows * new)
    return (
        _red_rate(
            lambda: [(draw(rng) if n < old else None, draw(rng)) for n in range(rows)], trials
        ),
    )


def power(shape: str, rows: int, trials: int) -> tuple[float]:
    rng = Random(f"power {shape} {rows}")
    return (_red_rate(lambda: [_one_of_four(DROPS[shape](rng)) for _ in range(rows)], trials),)


# The share of the rows that fail, and whether those rows are new.
COLLAPSES = {
    "a quarter of the rows": (0.25, False),
    "half of the rows": (0.5, False),
    "three quarters of the rows": (0.75, False),
    "a quarter of the rows, all new": (0.25, True),
    "half of the rows, all new": (0.5, True),
}


def collapse(shape: str, rows: int, trials: int) -> tuple[float]:
    """Some rows score 0 on one metric. All other scores are 0 or 1, with a mean of 0.9."""
    rng, draw = Random(f"collapse {shape} {rows}"), UNCHANGED["0 or 1, mean 0.9"]
    share, are_new = COLLAPSES[shape]

    def row(fails: bool) -> Row:
        was, now = draw(rng), draw(rng)
        return (None if are_new else (1, *was[1:]), (0, *now[1:])) if fails else (was, now)

    return (_red_rate(lambda: [row(n < rows * share) for n in range(rows)], trials),)


def detectable(differences: Sequence[float]) -> float | None:
    samples = dict.fromkeys(QUARTET, Sample([Pair(1, 1, THRESHOLD)]))
    samples[QUARTET[0]] = Sample([Pair(0, each, THRESHOLD) for each in differences])
    return find_drops(samples, MIN_EFFECT)[QUARTET[0]].detectable


def detection(shape: str, rows: int, trials: int) -> tuple[float, float]:
    """An unchanged run names its detectable drop, and a second run suffers just that drop."""
    rng = Random(f"detection {shape} {rows}")
    found, drops = [], []
    for _ in range(trials):
        drop = detectable([NOISES[shape](0)(rng) for _ in range(rows)])
        assert drop is not None, "too few rows"
        drops.append(drop)
        draw = NOISES[shape](drop)
        found.append(not verdict([_one_of_four(draw(rng)) for _ in range(rows)]).passed)
    return fmean(found), fmean(drops)


def mean_coverage(shape: str, rows: int, trials: int) -> tuple[float, float]:
    return _coverage(mean_interval, *SCORES[shape], rows, trials)


def change_coverage(shape: str, rows: int, trials: int) -> tuple[float, float]:
    return _coverage(change_interval, DROPS[shape], -0.07, rows, trials)


def _coverage(
    interval: Callable[[Sequence[float]], tuple[float, float] | None],
    draw: Draw,
    mean: float,
    rows: int,
    trials: int,
) -> tuple[float, float]:
    rng = Random(f"coverage {mean} {rows}")
    samples = ([draw(rng) for _ in range(rows)] for _ in range(trials))
    ends = [found for sample in samples if (found := interval(sample))]
    return fmean(low <= mean <= high for low, high in ends), fmean(high - low for low, high in ends)


# Title, simulation, shapes, sizes, trials and the format of a cell.
TABLES = (
    ("False alarms", false_alarms, UNCHANGED, (4, 5, 6, 8, 10, 15, 20, 50), 1000, "{:.1%}"),
    ("With new rows", partial(false_alarms, new=0.3), UNCHANGED, (5, 10, 20, 50), 400, "{:.1%}"),
    ("Collapses", collapse, COLLAPSES, (5, 8, 10, 20, 50), 100, "{:.0%}"),
    ("Power", power, DROPS, (50, 100, 150), 200, "{:.0%}"),
    ("The detectable drop", detection, NOISES, (20, 100), 100, "{:.0%} ({:.3f})"),
    ("Coverage of a mean", mean_coverage, SCORES, SIZES, 500, "{:.1%} ({:.3f})"),
    ("Coverage of a change", change_coverage, DROPS, SIZES, 500, "{:.1%} ({:.3f})"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of trials")
    scale = parser.parse_args().scale
    with ProcessPoolExecutor() as pool:
        for title, simulate, shapes, sizes, usual_trials, cell in TABLES:
            trials = max(1, round(usual_trials * scale))
            jobs = {s: [pool.submit(simulate, s, rows, trials) for rows in sizes] for s in shapes}
            lines = [
                [shape, *(cell.format(*job.result()) for job in row)] for shape, row in jobs.items()
            ]
            header = ["Rows", *(f"{rows:,}" for rows in sizes)]
            print(markdown(title, header, lines, f"{trials:,} trials a cell.\n"), flush=True)


if __name__ == "__main__":
    main()
