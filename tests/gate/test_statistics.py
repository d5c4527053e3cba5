from math import sqrt
from random import Random
from statistics import fmean

import pytest
import simulate_gate
from scipy import stats

from pytest_ragquartet.gate.stats.counts import p_of_more_failures
from pytest_ragquartet.gate.stats.drops import Pair, Sample, find_drops, holm
from pytest_ragquartet.gate.stats.intervals import change_interval, mean_interval
from pytest_ragquartet.gate.stats.sign_flips import p_of_drop
from pytest_ragquartet.model import QUARTET


def noisy(rows, mean=0.0, deviation=0.2):
    """Uniform, since only `random` itself is the same in every Python."""
    rng = Random(rows)
    return [mean + deviation * sqrt(12) * (rng.random() - 0.5) for _ in range(rows)]


def sample(differences):
    return Sample([Pair(1, 1 + difference, 0) for difference in differences])


def among(differences, metrics=4, min_effect=0.02):
    others = {f"still{n}": sample([0.0]) for n in range(metrics - 1)}
    return find_drops({"it": sample(differences), **others}, min_effect)["it"]


def is_red(*groups):
    """Each group is a count of rows, with one metric's score in the baseline and now."""
    rows = [
        (None if was is None else (1, 1, was, 1), (1, 1, now, 1))
        for count, was, now in groups
        for _ in range(count)
    ]
    return not simulate_gate.verdict(rows).passed


def scipy_p(differences, **how):
    return stats.permutation_test(
        (differences,),
        lambda values, axis: values.sum(axis),
        permutation_type="samples",
        alternative="less",
        **how,
    ).pvalue


@pytest.mark.parametrize(
    "differences",
    [
        noisy(2),
        noisy(8, -0.1),
        noisy(12, 0.05),
        [1 / 3 - 1, 1 / 3, 1 - 2 / 3, -1, 0, 0.5, -0.25, 0.6 - 0.8, -0.2, -1],
    ],
)
def test_small_sets_get_scipys_exact_p_value(differences):
    assert p_of_drop(differences) == pytest.approx(scipy_p(differences), rel=1e-12)


@pytest.mark.parametrize(
    ("fell", "rose", "error"), [(1, 0, 1e-9), (0, 3, 1e-9), (9, 2, 1e-9), (170, 130, 0.3)]
)
def test_on_zeros_and_ones_it_is_the_sign_test(fell, rose, error):
    expected = stats.binomtest(rose, fell + rose, alternative="less").pvalue
    assert p_of_drop([-1.0] * fell + [1.0] * rose + [0.0] * 2) == pytest.approx(expected, rel=error)


@pytest.mark.parametrize(
    "differences",
    [noisy(30, -0.05), noisy(100, -0.04), noisy(100), [-1.0] * 5 + noisy(60, deviation=0.001)],
)
def test_sampled_p_values_are_near_scipys(differences):
    # Stopping at 100 hits leaves a relative error of about a tenth.
    expected = scipy_p(differences, n_resamples=20_000, rng=0)
    assert p_of_drop(differences) == pytest.approx(expected, rel=0.3, abs=0.001)


def test_a_large_set():
    assert among(noisy(50_000, -0.03)).mean_dropped
    assert among(noisy(50_000, 0.001)).p_value == 1


def test_a_sampled_result_is_pinned():
    assert p_of_drop(noisy(100, -0.04)) == 0.17152658662092624


@pytest.mark.parametrize(
    "counts", [(0, 3, 0, 9), (3, 3, 0, 20), (4, 10, 7, 30), (600, 5000, 4500, 45_000)]
)
def test_new_rows_get_fishers_p_value(counts):
    failing, rows, failed, before = counts
    table = [[failing, rows - failing], [failed, before - failed]]
    expected = stats.fisher_exact(table, alternative="greater").pvalue
    assert p_of_more_failures(*counts) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("rows", [*range(5, 21), 30])
@pytest.mark.parametrize("chance", [0.1, 0.25])
def test_on_zeros_and_ones_a_metric_keeps_to_its_share_of_false_alarms(rows, chance):
    """Adds up every outcome. A row falls, and rises, with a chance of at most a quarter."""
    rate = 0.0
    for rose in range(rows // 2):
        for fell in range(rose + 1, rows - rose + 1):
            still = rows - fell - rose
            if among([-1.0] * fell + [1.0] * rose + [0.0] * still).mean_dropped:
                # More falls than these are a drop too.
                rate += stats.binom.pmf(rose, rows, chance) * stats.binom.sf(
                    fell - 1, rows - rose, chance / (1 - chance)
                )
                break
    assert 0 < rate <= 0.05 / 4


@pytest.mark.parametrize("now", [0, 0.5, 0.65])
@pytest.mark.parametrize("rows", [*range(1, 13), 20])
def test_half_of_the_rows_falling_on_one_metric_is_red(rows, now):
    assert is_red((rows - rows // 2, 1, now), (rows // 2, 1, 1))
    assert not is_red((rows, 1, 1))


@pytest.mark.parametrize(
    "groups",
    [
        pytest.param([(4, 1, 0), (1, 0, 1), (3, 1, 1)], id="one row improves"),
        pytest.param([(4, 1, 0), (4, 0, 0)], id="all that passed"),
        pytest.param([(10, 1, 0), (3, 0, 1), (7, 1, 1)], id="three rows improve"),
        pytest.param([(4, 1, 0), (4, 0.8, 1)], id="the others improve a little"),
        pytest.param([(5, 0.4, 0)], id="rows that were low already"),
        pytest.param([(5, 1, 0), (95, 1, 1)], id="five in a quiet set"),
        pytest.param([(2, 1, 0), (2, None, 0), (3, 1, 1), (1, None, 1)], id="old and new rows"),
        pytest.param([(3, None, 0), (5, 1, 1)], id="all the new rows of a small set"),
        pytest.param([(15, None, 0), (25, None, 1), (3, 0, 0), (57, 1, 1)], id="many new rows"),
        pytest.param([(20, None, 0)], id="no row has a pair"),
    ],
)
def test_other_collapses_are_red(groups):
    assert is_red(*groups)


@pytest.mark.parametrize(
    "groups",
    [
        pytest.param([(1, 1, 0), (4, 1, 1)], id="one row of five"),
        pytest.param([(4, 1, 0), (2, 0, 1), (2, 1, 1)], id="mixed before and after"),
        pytest.param([(5, 1, 0), (5, 0, 1)], id="as many rise"),
        pytest.param([(6, 0.01, 0)], id="under the minimum effect"),
        pytest.param([(3, 0.72, 0.66), (2, 1, 1)], id="small steps over the threshold"),
        pytest.param(
            [(6, 0, 0), (14, 1, 1), (3, None, 0), (7, None, 1)], id="new rows like the old"
        ),
    ],
)
def test_noise_is_green(groups):
    assert not is_red(*groups)


@pytest.mark.parametrize("rows", [5, 8, 13, 14])
def test_a_worse_score_never_undoes_a_finding(rows):
    rng, verdicts = Random(rows), []
    for _ in range(2):
        was = [[rng.choice([1, 1, 1, 0, rng.random()]) for _ in QUARTET] for _ in range(rows)]
        now, new = [list(scores) for scores in was], rng.choice([0, rows // 3])
        steps = []
        for _ in range(3 * rows):
            result = simulate_gate.verdict(list(zip([None] * new + was[new:], now, strict=True)))
            steps.append(not result.passed)
            rng.choice(now)[rng.randrange(2)] *= rng.choice([0, rng.random()])
        assert steps == sorted(steps)
        verdicts += steps
    assert set(verdicts) == {False, True}


def test_a_worse_score_never_raises_a_sampled_p_value():
    differences, p_values = noisy(40), []
    for row in range(40):
        differences[row] -= 0.08
        p_values.append(p_of_drop(differences))
    assert p_values == sorted(p_values, reverse=True)
    assert p_values[0] > p_values[-1]


def test_holms_correction():
    corrected = holm({"a": 0.04, "b": 0.01, "c": 0.011, "d": 0.9})
    assert corrected == pytest.approx({"a": 0.08, "b": 0.04, "c": 0.04, "d": 0.9})
    assert holm({"a": 0.6, "b": 0.7}) == {"a": 1, "b": 1}
    assert find_drops({}, 0.02) == {}


def test_the_minimum_effect_allows_for_float_noise():
    assert among([0.28 - 0.3] * 20).mean_dropped
    small = among([-0.019] * 20)
    assert small.p_value < 0.05
    assert not small.mean_dropped


def test_neither_float_noise_nor_a_rise_is_a_drop():
    assert among([0.3 - (0.1 + 0.2)] * 50, min_effect=0).p_value == 1
    risen = among([0.5] * 50)
    assert (risen.p_value, risen.mean_dropped, risen.collapsed) == (1, False, False)


@pytest.mark.parametrize(("metrics", "pairs"), [(1, 5), (2, 6), (3, 6), (4, 7), (8, 8)])
def test_the_fewest_small_falls_that_are_significant(metrics, pairs):
    enough, too_few = among([-0.4] * pairs, metrics), among([-0.4] * (pairs - 1), metrics)
    assert (enough.mean_dropped, too_few.mean_dropped) == (True, False)
    assert 0 < enough.detectable <= 1
    assert too_few.detectable is None


def test_a_metric_that_dropped_has_a_detectable_drop():
    differences = {name: sample([-1.0] * 20) for name in QUARTET[1:]}
    few = find_drops({"few": sample([-1.0] * 5), **differences}, 0.02)["few"]
    assert few.mean_dropped
    assert few.detectable is not None


@pytest.mark.parametrize("rows", [10, 30, 100, 300])
def test_a_quiet_set_needs_several_rows_to_fall(rows):
    drop = among([0.0] * rows).detectable
    assert 0.8 <= stats.binom.sf(6, rows, drop) < 0.95


def test_the_detectable_drop_is_near_the_t_tests():
    differences = noisy(100)
    shift = among(differences).detectable / stats.sem(differences)
    assert stats.nct.sf(stats.t.isf(0.05 / 4, 99), 99, shift) == pytest.approx(0.8, abs=0.03)
    assert among(differences, min_effect=0.3).detectable > 0.3


@pytest.mark.parametrize(("ones", "rows"), [(0, 1), (3, 5), (20, 20), (93, 100)])
def test_on_zeros_and_ones_the_interval_is_wilsons_or_a_little_wider(ones, rows):
    low, high = mean_interval([1.0] * ones + [0.0] * (rows - ones))
    wilson = stats.binomtest(ones, rows).proportion_ci(method="wilson")
    assert wilson.low - 0.05 < low <= wilson.low + 1e-12
    assert wilson.high - 1e-12 <= high < wilson.high + 0.05


@pytest.mark.parametrize("interval", [mean_interval, change_interval])
def test_on_a_large_set_the_interval_is_students(interval):
    values = noisy(2000, 0.5)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert interval(values) == pytest.approx(tuple(expected), abs=0.002)


@pytest.mark.parametrize(("interval", "least"), [(mean_interval, 0), (change_interval, -1)])
def test_an_interval_has_width_and_holds_the_mean(interval, least):
    assert interval([]) is None
    rng = Random(0)
    for _ in range(500):
        kinds = rng.sample([least, 0, 1, 1e-12, rng.uniform(least, 1)], rng.randint(1, 2))
        values = rng.choices(kinds, k=rng.choice([1, 2, 20, 500]))
        low, high = interval(values)
        assert least <= low <= fmean(values) <= high <= 1
        assert low < high


@pytest.mark.parametrize(
    ("shape", "rows"),
    [
        *((shape, 30) for shape in simulate_gate.UNCHANGED),
        ("0 or 1, mean 0.9", 5),
        ("0 or 1, mean 0.9", 8),
    ],
)
def test_false_alarms_are_rare(shape, rows):
    trials = 100
    [rate] = simulate_gate.false_alarms(shape, rows, trials)
    assert rate * trials <= stats.binom.ppf(0.99, trials, 0.05)


@pytest.mark.parametrize("shape", simulate_gate.DROPS)
def test_a_drop_of_seven_points_in_a_hundred_rows_is_found(shape):
    assert simulate_gate.power(shape, 100, 40)[0] >= 0.75


@pytest.mark.parametrize("shape", simulate_gate.SCORES)
@pytest.mark.parametrize("rows", [5, 20])
def test_intervals_cover(shape, rows):
    assert simulate_gate.mean_coverage(shape, rows, 500)[0] >= 0.9
