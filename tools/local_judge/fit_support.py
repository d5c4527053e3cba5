"""Fit the scale that calls a claim unsupported, and check it on each set left out in turn.

    python tools/local_judge/fit_support.py \\
        OUT/fit/{ragtruth_qa,ragtruth_summary,mtrag,expertqa}.jsonl

The files come from local_split.py. An answer fails by its worst claim, so that is what is fitted,
with each set and each label counting alike. The scale in use decides which model reads a claim, so
put the result in fitted.py and run this again until it settles.
"""

import argparse
import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

from fit_scale import Example, fit
from local_agreement import is_faithful
from local_split import read_rows

from pytest_ragquartet.judges.local import LocalJudge, fitted
from pytest_ragquartet.judges.local.support import statements
from pytest_ragquartet.judges.local.support.statements import Finding, StatementChecker

RIDGE = 2.0
SET_WEIGHT = 100
# The bias is lowered until no more of these sets' faithful answers fail than this.
GUARDED_SETS = ("ragtruth_qa", "mtrag")
FALSE_ALARMS = 0.23


class Answer(NamedTuple):
    faithful: bool
    fails_by_rule: bool
    signals: list[Mapping[str, float]]

    def fails(self, scale: fitted.Scale) -> bool:
        return self.fails_by_rule or any(scale(each) > 0 for each in self.signals)


def observe(judge: LocalJudge, row: dict[str, Any]) -> Answer:
    """Claims that the scale decides are let pass, which shows whether a rule fails the answer."""
    seen, weigh = [], StatementChecker.weigh

    def recording(*arguments: Any) -> Finding:
        finding = weigh(*arguments)
        if finding.signals is None:
            return finding
        seen.append(finding.signals)
        return Finding("supported")

    # Leaving out the claims that their words settle would bias the fit, so all of them are read.
    read_all = patch.object(statements, "_WORST_READING", -math.inf)
    with read_all, patch.object(StatementChecker, "weigh", recording):
        return Answer(row["faithful"], not is_faithful(judge, row), seen)


def share_failed(answers: list[Answer], faithful: bool, scale: fitted.Scale) -> float:
    chosen = [answer for answer in answers if answer.faithful == faithful]
    return sum(answer.fails(scale) for answer in chosen) / len(chosen)


def fit_on(sets: Mapping[str, list[Answer]]) -> fitted.Scale:
    examples = []
    for answers in sets.values():
        for faithful in (True, False):
            alike = [answer for answer in answers if answer.faithful == faithful]
            examples += [
                Example(answer.signals, not faithful, SET_WEIGHT / len(alike))
                for answer in alike
                if answer.signals and not answer.fails_by_rule
            ]
    scale = fit(examples, list(fitted.UNSUPPORTED.weights), RIDGE)
    guarded = [sets[name] for name in GUARDED_SETS if name in sets]
    for _ in range(100):
        if all(share_failed(answers, True, scale) <= FALSE_ALARMS for answers in guarded):
            break
        scale = scale._replace(bias=round(scale.bias - 0.01, 2))
    return scale


def summary(answers: list[Answer], scale: fitted.Scale) -> str:
    alarms, caught = (share_failed(answers, faithful, scale) for faithful in (True, False))
    return f"{(1 - alarms + caught) / 2:.2f} (false alarms {alarms:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    files = parser.parse_args().files
    judge = LocalJudge()
    judge.start()
    sets = {path.stem: [observe(judge, row) for row in read_rows(path)] for path in files}
    scale = fit_on(sets)
    print(f"UNSUPPORTED = {scale}")
    for name, answers in sets.items():
        without = fit_on({other: sets[other] for other in sets if other != name})
        print(f"{name}: {summary(answers, scale)}; left out {summary(answers, without)}")


if __name__ == "__main__":
    main()
