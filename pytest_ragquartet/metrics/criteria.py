"""Criteria in plain words: a metric for each one in the settings, and one for a row's own."""

from collections.abc import Collection, Iterable, Mapping

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.model import CRITERIA, Case, Finding
from pytest_ragquartet.protocols import Metric, Sample
from pytest_ragquartet.tasks import parts
from pytest_ragquartet.tasks.check_criteria import CheckCriteria
from pytest_ragquartet.text import quoted


def _distinct(criteria: Iterable[str]) -> tuple[str, ...]:
    """Sorted and on one line each, so that their order and layout are not in the cache key."""
    return tuple(sorted({" ".join(text.split()) for text in criteria}))


def _task(criteria: tuple[str, ...], sample: Sample) -> CheckCriteria:
    case, output = sample.case, sample.output
    passages = tuple(parts.passages_of(output).values())
    return CheckCriteria(
        criteria, case.question, output.final_answer, passages, parts.history_of(case)
    )


def criteria_metrics(named: Mapping[str, str], chosen: Collection[str] | None) -> list[Metric]:
    """`named` and `chosen` are the settings `criteria` and `metrics`.

    On one row, all the chosen metrics ask the same task, so the engine sends it once.
    """
    in_use = [name for name in (CRITERIA, *named) if chosen is None or name in chosen]

    def texts_of(name: str, case: Case) -> tuple[str, ...]:
        return _distinct([named[name]] if name in named else case.criteria)

    def metric(name: str) -> Metric:
        def asked(case: Case) -> tuple[str, ...]:
            # A fixture can ask for a metric that is not chosen.
            return _distinct(text for each in (name, *in_use) for text in texts_of(each, case))

        def score(sample: Sample) -> Finding:
            rulings = dict(zip(asked(sample.case), sample.result.rulings, strict=True))
            own = {text: rulings[text] for text in texts_of(name, sample.case)}
            for text, ruling in own.items():
                if ruling.verdict == "undecidable":
                    raise RowError(
                        f"The judge cannot decide a criterion: {quoted(text)} {ruling.reason}\n"
                        "It sees only the question, the history, the answer and the passages. "
                        "Reword the criterion, and put in it the facts that it needs."
                    )
            unmet = [
                f"not met: {quoted(t)} {r.reason}" for t, r in own.items() if r.verdict != "met"
            ]
            return Finding((len(own) - len(unmet)) / len(own), tuple(unmet))

        return Metric(
            name=name,
            half="generator",
            threshold=1.0,
            needs="answer",
            applies=lambda case: name in named or bool(case.criteria),
            hidden_if_unused=True,
            task=CheckCriteria,
            asks=lambda sample: _task(asked(sample.case), sample),
            rests_on=lambda sample: _task(texts_of(name, sample.case), sample),
            version=digest(_distinct([named[name]])) if name in named else "",
            score=score,
        )

    return [metric(name) for name in (CRITERIA, *named)]
