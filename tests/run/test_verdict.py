"""Properties of the one function that decides a run, on random sets, baselines and gates."""

import random
from dataclasses import replace

import pytest

from pytest_ragquartet.engine.builtin import pytest_ragquartet_metrics
from pytest_ragquartet.gate import suite_checks
from pytest_ragquartet.gate.snapshots import snapshot_of
from pytest_ragquartet.model import QUARTET, Case, Claim, Context, Quartet, RagOutput, RowKey
from pytest_ragquartet.results import Measurement, SetPlan, Shard
from pytest_ragquartet.run.verdict import decide
from pytest_ragquartet.usage import Usage

METRICS = [metric for metric in pytest_ragquartet_metrics() if metric.name in QUARTET]
GATES = ("rows", "baseline", "suite")
RUNS = 400


def with_claims(row, good, bad):
    claims = [Claim(f"fact {n}", "supported", 0) for n in range(good)]
    claims += [Claim(text, "unsupported") for text in bad]
    scores = {**row.scores, "faithfulness": good / len(claims)}
    output = RagOutput(" ".join(claim.text for claim in claims), (Context("page"),))
    return replace(row, output=output, quartet=Quartet(scores=scores, claims=tuple(claims)))


def measured(rng, case, thresholds, trouble):
    def score():
        return rng.choice([0.0, 0.5, 0.6, 0.75]) if rng.random() < trouble else 1.0

    row = Measurement(
        key=RowKey("set", case.id, None),
        case=case,
        quartet=Quartet(scores={name: score() for name in QUARTET}),
        thresholds=thresholds,
        applies=QUARTET,
        noisy=QUARTET[2:],
    )
    return with_claims(row, rng.randint(1, 9), [c for c in "xy" if rng.random() < trouble])


def random_run(rng, gate):
    """A plan, a measurement for each selected row, and the shard."""
    trouble, noise = rng.choice([0, 0.02, 0.3]), rng.choice([0, 0.1, 1])
    thresholds = {metric.name: rng.choice([metric.threshold, 0.5]) for metric in METRICS}
    rows = []
    for number in range(rng.choice([1, 3, 5, 8, 12, 30])):
        case = Case(
            id=f"r{number}",
            question="?",
            relevant_ids=("page",),
            tags=("must_pass",) if rng.random() < 0.03 else (),
            known_bad={rng.choice(QUARTET): "later"} if rng.random() < 0.1 else {},
        )
        was = measured(rng, case, thresholds, trouble)
        now = measured(rng, case, thresholds, trouble) if rng.random() < noise else was
        rows.append(replace(now, before=snapshot_of(was) if rng.random() < 0.9 else None))
    selected = [row for row in rows if rng.random() < 0.7] if rng.random() < 0.2 else rows
    is_whole = len(selected) == len(rows)
    known = [row.before for row in rows if row.before]
    tested = suite_checks.testable(METRICS, [row.case for row in rows], known)
    plan = SetPlan(
        name="set",
        judge=None,
        gate=gate,
        compared=True,
        metrics={metric.name: metric.half for metric in METRICS},
        floors=rng.choice([{}, {}, {"faithfulness": 0.7}, {"pass_rate": 0.5}]),
        tolerance=0.2,
        min_effect=0.02,
        tested=((None, tested),) if is_whole else (),
        needs_every_row=rng.random() < 0.5,
        is_whole=is_whole,
        expected=tuple(row.key for row in selected),
    )
    shard = Shard(1, 2) if rng.random() < 0.1 else None
    return plan, [row for row in selected if not shard or shard.holds(row.id)], shard


def made_worse(rng, row):
    how, scores = rng.randrange(8), row.scores
    if how == 0:
        return replace(row, **{rng.choice(["error", "failure"]): "broken"})
    if how < 3:
        good = sum(claim.verdict == "supported" for claim in row.quartet.claims)
        bad = [claim.text for claim in row.quartet.claims[good:]]
        return with_claims(row, good, [*bad, f"invention {len(bad)}"])
    name = rng.choice([name for name in QUARTET if name != "faithfulness"])
    lower = {**scores, name: scores[name] * rng.choice([0, 0.5, 0.9])}
    return replace(row, quartet=replace(row.quartet, scores=lower))


@pytest.mark.parametrize("gate", GATES)
def test_making_a_row_worse_never_turns_red_into_green(gate):
    """`gate[fixed]` is left out: it is red for a row that is better, so undoing that ends it."""
    turned_red = 0
    for seed in range(RUNS):
        rng = random.Random(seed)
        plan, rows, shard = random_run(rng, gate)
        history = [decide([plan], rows, Usage(), shard=shard).passed]
        for _ in range(6 if rows else 0):
            position = rng.randrange(len(rows))
            rows[position] = made_worse(rng, rows[position])
            history.append(decide([plan], rows, Usage(), shard=shard).passed)
        assert history == sorted(history, reverse=True), f"seed {seed}"
        turned_red += history[0] and not history[-1]
    assert turned_red > RUNS / 10


@pytest.mark.parametrize("gate", GATES)
def test_a_selected_row_without_a_verdict_is_never_green(gate):
    green = 0
    for seed in range(RUNS):
        rng = random.Random(seed)
        plan, rows, shard = random_run(rng, gate)
        plan = replace(plan, update_baseline=rng.random() < 0.2)
        if not rows or not decide([plan], rows, Usage(), shard=shard).passed:
            continue
        green += 1
        row = rows.pop(rng.randrange(len(rows)))
        unscored = replace(row.quartet, scores={**row.scores, rng.choice(QUARTET): None})
        for left in ([], [replace(row, quartet=unscored)], [row, replace(row, error="broken")]):
            how = {"shard": shard, "stopped_early": rng.random() < 0.5, "scored_by_tests": ["set"]}
            assert not decide([plan], [*rows, *left], Usage(), **how).passed, f"seed {seed}"
    assert green > RUNS / 10
