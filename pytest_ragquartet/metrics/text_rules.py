"""`must_contain` and `must_not_contain`: texts that are looked for in the answer, with no judge."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from pytest_ragquartet.metrics.matching.plain_text import tokens_of
from pytest_ragquartet.model import MUST_CONTAIN, MUST_NOT_CONTAIN, Finding
from pytest_ragquartet.protocols import Metric, Sample
from pytest_ragquartet.text import quoted

# Emphasis and Markdown's escapes. The star in "3*4" is not emphasis.
_EMPHASIS = re.compile(
    r"(?<!\d)\*+|\*+(?!\d)|`+|~~|(?<![\w\\])_+|_+(?![^\W_])|\\(?=[^\w\s]|_)"
    r"|</?(?:b|i|u|em|strong|code|mark)>"
)
_LINK = re.compile(r"\[([^\[\]]{1,500})\]\([^\s()]{1,2000}\)")


def _spaced(text: str) -> str:
    return f" {' '.join(tokens_of(text))} "


def _finder(answer: str) -> Callable[[str], bool]:
    """A text is found in the answer as it is written, or as a reader sees it once it is shown."""
    forms = [_spaced(each) for each in {answer, _EMPHASIS.sub("", _LINK.sub(r"\1", answer))}]
    return lambda text: any(_spaced(text) in form for form in forms)


def _finding(texts: Sequence[str], wrong: Sequence[str], fault: str, diagnosis: str) -> Finding:
    lines = tuple(f"the answer {fault} {quoted(text)}" for text in wrong)
    return Finding((len(texts) - len(wrong)) / len(texts), lines, diagnosis if wrong else None)


def must_contain(sample: Sample) -> Finding:
    """The share of the texts that the answer has."""
    texts, has = sample.case.must_contain, _finder(sample.output.final_answer)
    return _finding(texts, [text for text in texts if not has(text)], "lacks", "missing_text")


def must_not_contain(sample: Sample) -> Finding:
    """The share of the texts that the answer does not have."""
    texts, has = sample.case.must_not_contain, _finder(sample.output.final_answer)
    return _finding(texts, list(filter(has, texts)), "must not have", "forbidden_text")


_metric = partial(
    Metric, half="generator", threshold=1.0, needs="answer", hidden_if_unused=True, exact=True
)
METRICS = (
    _metric(name=MUST_CONTAIN, score=must_contain, applies=lambda c: bool(c.must_contain)),
    _metric(
        name=MUST_NOT_CONTAIN, score=must_not_contain, applies=lambda c: bool(c.must_not_contain)
    ),
)
