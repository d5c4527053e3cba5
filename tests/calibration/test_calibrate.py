"""`ragquartet calibrate`. The judge here follows rules, so its figures are known beforehand."""

import itertools
from random import Random

import pytest
from project import GOOD, assert_refused, examples
from scipy import stats

from pytest_ragquartet.calibration import agreement
from pytest_ragquartet.calibration.agreement import Point

HALF_TRUE = f"{GOOD} Parking is free."


def labelled(number, answer, **labels):
    fields = {"question": f"Why {number}?", "contexts": [GOOD], "answer": answer}
    return {"id": f"n{number}", "group": number, **fields, **labels}


@pytest.fixture
def answers(project):
    """Of 8 faithful answers 2 will fail, and of 4 others 1 will pass."""
    kinds = [(GOOD, True)] * 6 + [(HALF_TRUE, True)] * 2 + [("No.", False)] * 3
    rows = [labelled(n, answer, faithful=label) for n, (answer, label) in enumerate(kinds)]
    rows.append(labelled(11, GOOD, faithful=False, unsupported=["30 days"]))
    return project.golden(*rows, name="labelled.jsonl").name


def test_the_figures_and_the_worst_disagreements(answers, ragquartet, judge):
    result = ragquartet("calibrate", answers)
    result.stdout.fnmatch_lines(
        [
            "faithfulness at threshold 1: scored on 12 of 12, 12 groups",
            "  false alarms       0.25 [[]*[]]  2 of 8 faithful answers fail",
            "  misses             0.25 [[]*[]]  1 of 4 others pass",
            "  balanced accuracy  0.75 [[]*[]]",
            "  AUROC              0.84 [[]*[]]  answer length alone: 0.91",
            "  suggested threshold *, picked on 6 answers",
            "    on the 6 of the other groups: balanced accuracy *",
            '      unsupported: "Parking is free." By rule.',
            "    line 12, n11: scored 1.00",
            '      labelled unsupported: "30 days"',
        ]
    )
    judge.requests.clear()
    again = ragquartet("calibrate", answers, "--cache=replay")
    assert (again.ret, judge.requests, again.outlines[:12]) == (0, [], result.outlines[:12])


def test_relevance_needs_no_contexts_and_one_request(project, ragquartet, judge):
    rows = [labelled(0, GOOD, relevant=True), labelled(1, "Well, yes.", relevant=False)]
    project.golden(*({**row, "contexts": None} for row in rows), labelled(2, GOOD))
    ragquartet("calibrate", "golden.jsonl").stdout.fnmatch_lines(
        [
            "*(1 with no label left out)",
            "answer_relevance at threshold 0.7*",
            "  balanced accuracy  1.00*",
        ]
    )
    assert len(judge.requests) == 2


def test_correctness_is_measured_against_the_references(project, ragquartet):
    other = "Frames last 5 years."
    project.golden(
        labelled(0, GOOD, correct=True, reference=GOOD, contexts=None),
        labelled(1, other, correct=True, references=[GOOD, other]),
        labelled(2, "A month.", correct=True, reference=GOOD),
        labelled(3, other, correct=False, reference=GOOD),
    )
    result = ragquartet("calibrate", "golden.jsonl")
    result.stdout.fnmatch_lines(
        [
            "answer_correctness at threshold 0.7: scored on 4 of 4*",
            "  false alarms *1 of 3 correct answers fail",
            "  misses *0 of 1 others pass",
            "    line 3, n2: scored 0.00",
            f'      the reference is "{GOOD}"',
        ]
    )
    assert result.ret == 0


def test_repeats_show_the_wobble_and_are_cached_each(project, ragquartet, judge):
    levels = itertools.cycle(["full", "slight", "full"])
    judge.tamper = lambda value, p: value | {"relevance": next(levels)} if "Why 0" in p else value
    project.golden(labelled(0, GOOD, relevant=True), labelled(1, "Well, yes.", relevant=False))
    for _ in range(2):
        ragquartet("calibrate", "golden.jsonl", "--repeat=3").stdout.fnmatch_lines(
            ["  over 3 repeats: 1 of 2 answers both pass and fail; mean deviation 0.189"]
        )
    assert len(judge.requests) == 6


def test_what_was_not_scored_is_an_error(answers, ragquartet, judge):
    judge.tamper = lambda value, prompt: "garbage" if "Why 3" in prompt else value
    result = ragquartet("calibrate", answers)
    result.stdout.fnmatch_lines(["*scored on 11 of 12*"])
    result.stderr.fnmatch_lines(["ERROR: 1 answer could not be scored*on line 4:"])
    assert result.ret == 1


def test_the_budget_holds_and_a_dry_run_is_free(answers, ragquartet, judge):
    ragquartet("calibrate", answers, "--dry-run").stdout.fnmatch_lines(["*estimated cost $0.0*"])
    assert (ragquartet("calibrate", answers, "--budget=0").ret, judge.requests) == (1, [])


def test_a_custom_judge_and_the_documented_row(project, ragquartet):
    project.conftest(examples("reference/extending.md", "python")[1])
    project.write("labelled.jsonl", *examples("reference/calibration.md", "jsonl"))
    result = ragquartet("calibrate", "labelled.jsonl", "--judge=verbatim")
    result.stdout.fnmatch_lines(["  misses *0 of 1 others pass", "judge verbatim: *"])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"faithful": "yes"}, '*golden.jsonl:1: "faithful" must be true or false*'),
        ({"faithful": True, "contexts": None}, '*has no "contexts"*'),
        ({"faithful": True, "contexts": [{}]}, '*must be a string, or have a "text"*'),
        ({"relevant": True, "question": None}, '*has no "question"*'),
        ({"relevant": True, "history": ["hi"]}, '*"history" must be*'),
        ({"correct": True}, '*has no "reference"*'),
        ({"correct": True, "reference": [1]}, '*"reference" must be*'),
        ({}, "*no row is labelled*"),
    ],
)
def test_a_bad_file(project, ragquartet, fields, message):
    project.golden(labelled(0, GOOD) | fields)
    assert_refused(ragquartet("calibrate", "golden.jsonl"), message)


def points(chance, groups, size, shared=0.0):
    made = []
    for group in range(groups):
        shift = chance.gauss(0, shared)
        for number in range(size):
            good = number % 2 == 0
            score = chance.gauss(0.6 + shift if good else 0.4 - shift, 0.15)
            made.append(Point(round(min(1, max(0, score)), 1), good, str(group)))
    return made


def test_auroc_is_scipys():
    found = points(Random(0), 30, 3)
    good, bad = ([p.score for p in found if p.is_good == side] for side in (True, False))
    wins = stats.mannwhitneyu(good, bad).statistic
    assert agreement.auroc(found).value == pytest.approx(wins / len(good) / len(bad))


@pytest.mark.parametrize(
    "measure", [agreement.auroc, lambda p: agreement.balanced_accuracy(p, 0.5)]
)
def test_intervals_hold_the_truth_when_groups_err_together(measure):
    chance = Random(1)
    truth = measure(points(chance, 8000, 2, shared=0.1)).value
    trials = [measure(points(chance, 15, 12, shared=0.1)) for _ in range(150)]
    assert sum(each.low <= truth <= each.high for each in trials) >= 0.88 * len(trials)


def test_the_suggested_threshold_lies_in_the_middle_of_the_gap():
    apart = [Point(0.9 if n % 2 else 0.2, n % 2 == 1, str(n // 2)) for n in range(8)]
    assert [agreement.suggest(apart, present).threshold for present in (1, 0.7)] == [0.55, 0.7]


def test_the_suggested_threshold_is_not_scored_where_it_was_picked():
    chance, gains = Random(2), []
    for _ in range(40):
        noise = [Point(chance.random(), n % 2 == 0, str(n // 2)) for n in range(24)]
        gains.append(agreement.suggest(noise, 0.7).accuracy.value - 0.5)
    assert abs(sum(gains) / len(gains)) < 0.06
