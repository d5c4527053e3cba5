from math import sqrt
from random import Random
from statistics import fmean

import pytest
import simulate_gate
from scipy import stats

from pytest_ragquartet.gate.stats.intervals import change_interval, mean_interval
from pytest_ragquartet.gate.stats.paired import fewest_pairs, holm, paired_tests
from pytest_ragquartet.gate.stats.sign_flips import p_of_drop
from pytest_ragquartet.model import QUARTET


def noisy(rows, mean=0.0, deviation=0.2):
    """Uniform, since only `random` itself is the same in every Python."""
    rng = Random(rows)
    return [mean + deviation * sqrt(12) * (rng.random() - 0.5) for _ in range(rows)]


def among(differences, metrics=4, min_effect=0.02):
    others = {f"still{n}": [0.0] for n in range(metrics - 1)}
    return paired_tests({"it": differences, **others}, min_effect)["it"]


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


@pytest.mark.parametrize(("fell", "rose"), [(1, 0), (0, 3), (9, 2), (170, 130)])
def test_on_zeros_and_ones_it_is_the_sign_test(fell, rose):
    expected = stats.binomtest(rose, fell + rose, alternative="less").pvalue
    assert p_of_drop([-1.0] * fell + [1.0] * rose + [0.0] * 40) == pytest.approx(expected)


@pytest.mark.parametrize(
    "differences",
    [noisy(30, -0.05), noisy(100, -0.04), noisy(100), [-1.0] * 5 + noisy(60, deviation=0.001)],
)
def test_sampled_p_values_are_near_scipys(differences):
    # Stopping at 100 hits leaves a relative error of about a tenth.
    expected = scipy_p(differences, n_resamples=20_000, rng=0)
    assert p_of_drop(differences) == pytest.approx(expected, rel=0.3, abs=0.001)


def test_a_large_set():
    assert among(noisy(50_000, -0.03)).dropped
    assert among(noisy(50_000, 0.001)).p_value == 1


def test_a_sampled_result_is_pinned_and_ignores_the_order_of_rows():
    differences = noisy(100, -0.04)
    assert p_of_drop(differences) == 0.1267427122940431
    assert among(sorted(differences)) == among(differences)
    assert change_interval(sorted(differences)) == change_interval(differences)


def test_holms_correction():
    corrected = holm({"a": 0.04, "b": 0.01, "c": 0.011, "d": 0.9})
    assert corrected == pytest.approx({"a": 0.08, "b": 0.04, "c": 0.04, "d": 0.9})
    assert holm({"a": 0.6, "b": 0.7}) == {"a": 1, "b": 1}
    assert paired_tests({}, 0.02) == {}


def test_the_minimum_effect_allows_for_float_noise():
    assert among([0.28 - 0.3] * 20).dropped
    small = among([-0.019] * 20)
    assert small.p_value < 0.05
    assert not small.dropped


def test_neither_float_noise_nor_a_rise_is_a_drop():
    assert among([0.3 - (0.1 + 0.2)] * 50, min_effect=0).p_value == 1
    risen = among([0.5] * 50)
    assert (risen.pairs, risen.change, risen.p_value, risen.dropped) == (50, 0.5, 1, False)


@pytest.mark.parametrize(("metrics", "pairs"), [(1, 5), (2, 6), (3, 6), (4, 7), (8, 8)])
def test_the_fewest_pairs(metrics, pairs):
    assert fewest_pairs(metrics) == pairs
    enough, too_few = among([-1.0] * pairs, metrics), among([-1.0] * (pairs - 1), metrics)
    assert (enough.dropped, too_few.dropped) == (True, False)
    assert 0 < enough.detectable <= 1
    assert too_few.detectable is None


def test_a_metric_that_dropped_has_a_detectable_drop():
    differences = {name: [-1.0] * 20 for name in QUARTET[1:]}
    few = paired_tests({"few": [-1.0] * 5, **differences}, 0.02)["few"]
    assert few.dropped
    assert few.detectable is not None


@pytest.mark.parametrize("rows", [10, 30, 100, 300])
def test_a_quiet_set_needs_several_rows_to_fall(rows):
    drop = among([0.0] * rows).detectable
    assert 0.8 <= stats.binom.sf(fewest_pairs(4) - 1, rows, drop) < 0.95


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


@pytest.mark.parametrize("shape", simulate_gate.UNCHANGED)
def test_false_alarms_are_rare(shape):
    trials = 200
    _, rate = simulate_gate.false_alarms(shape, 12, trials)
    assert rate * trials <= stats.binom.ppf(0.99, trials, 0.05)


@pytest.mark.parametrize("shape", list(simulate_gate.DROPS)[:3])
def test_a_drop_of_seven_points_in_a_hundred_rows_is_found(shape):
    assert simulate_gate.power(shape, 100, 60)[0] >= 0.8


@pytest.mark.parametrize("shape", simulate_gate.SCORES)
@pytest.mark.parametrize("rows", [5, 20])
def test_intervals_cover(shape, rows):
    assert simulate_gate.mean_coverage(shape, rows, 500)[0] >= 0.9
