"""Simulates the suite gate: false alarms, power, the detectable drop and interval coverage.

Every cell has its own seed, so the tables do not depend on the number of processes.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from random import Random
from statistics import fmean

from tables import markdown

from pytest_ragquartet.gate.stats.intervals import change_interval, mean_interval
from pytest_ragquartet.gate.stats.paired import ALPHA, PairedTest, paired_tests
from pytest_ragquartet.model import QUARTET

MIN_EFFECT = 0.02
SIZES = (5, 10, 20, 50, 100, 1000)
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
CORRELATED = "continuous, correlated"
UNCHANGED = (*list(SCORES)[:4], CORRELATED)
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


def unchanged(shape: str, rng: Random, rows: int) -> dict[str, list[float]]:
    """The differences between two runs of one noisy system."""
    score, _ = SCORES["continuous, wide" if shape == CORRELATED else shape]

    def noise() -> list[float]:
        return [score(rng) - score(rng) for _ in range(rows)]

    if shape != CORRELATED:
        return {name: noise() for name in QUARTET}
    shared = noise()
    return {
        name: [0.7 * common + 0.3 * own for common, own in zip(shared, noise(), strict=True)]
        for name in QUARTET
    }


def one_of_four(draw: Draw, rng: Random, rows: int) -> PairedTest:
    """The other three stand still, which leaves this one the strictest level."""
    differences = {name: [0.0] for name in QUARTET[1:]}
    differences["it"] = [draw(rng) for _ in range(rows)]
    return paired_tests(differences, MIN_EFFECT)["it"]


def false_alarms(shape: str, rows: int, trials: int) -> tuple[float, float]:
    """How often any of four metrics drops: with the minimum effect, and with none."""
    rng = Random(f"false alarms {shape} {rows}")
    runs = [paired_tests(unchanged(shape, rng, rows), MIN_EFFECT).values() for _ in range(trials)]
    return (
        fmean(any(test.dropped for test in run) for run in runs),
        fmean(any(test.p_value <= ALPHA for test in run) for run in runs),
    )


def power(shape: str, rows: int, trials: int) -> tuple[float]:
    rng = Random(f"power {shape} {rows}")
    return (fmean(one_of_four(DROPS[shape], rng, rows).dropped for _ in range(trials)),)


def detection(shape: str, rows: int, trials: int) -> tuple[float, float]:
    """An unchanged run names its detectable drop, and a second run suffers just that drop."""
    rng = Random(f"detection {shape} {rows}")
    found, drops = [], []
    for _ in range(trials):
        drop = one_of_four(NOISES[shape](0), rng, rows).detectable
        assert drop is not None, "too few rows"
        drops.append(drop)
        found.append(one_of_four(NOISES[shape](drop), rng, rows).dropped)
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
    ("False alarms", false_alarms, UNCHANGED, SIZES, 2000, "{:.1%} ({:.1%})"),
    ("Power", power, DROPS, (50, 100, 150), 1000, "{:.1%}"),
    ("The detectable drop", detection, NOISES, (10, 20, 100, 1000), 400, "{:.0%} ({:.3f})"),
    ("Coverage of a mean", mean_coverage, SCORES, SIZES, 2000, "{:.1%} ({:.3f})"),
    ("Coverage of a change", change_coverage, DROPS, SIZES, 2000, "{:.1%} ({:.3f})"),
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
