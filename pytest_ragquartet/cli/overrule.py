"""`ragquartet overrule ID VERDICT --why TEXT`."""

from argparse import Namespace
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pytest_ragquartet.cli.runs import earlier_rows
from pytest_ragquartet.engine.overruling.row import claims_behind, question_hash
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.model import FAITHFULNESS, RECALL
from pytest_ragquartet.reports.overrules import WHY
from pytest_ragquartet.run.last_run import JudgedRow
from pytest_ragquartet.store.overrules import OVERRULES, Overrule, read_overrules, write_overrules
from pytest_ragquartet.text import quoted, relative, shorten

_GOOD = ("pass", "passed", "yes", "true", "correct", "right", "good", "ok")
_BAD = ("fail", "failed", "no", "false", "incorrect", "wrong", "bad")
_ON_A_CLAIM = {
    **dict.fromkeys(("supported", "faithful", *_GOOD), "supported"),
    **dict.fromkeys(("unsupported", "unfaithful", *_BAD), "unsupported"),
    "contradicted": "contradicted",
}
_ON_A_SCORE = {
    **dict.fromkeys(("relevant", *_GOOD), "pass"),
    **dict.fromkeys(("irrelevant", "unfaithful", *_BAD), "fail"),
}
_MOST_TEXT = 300


def _verdict(word: str, words: Mapping[str, str], what: str) -> Any:
    if word.lower() not in words:
        *others, last = dict.fromkeys(words.values())
        raise SetupError(f'The verdict on {what} is {", ".join(others)} or {last}, not "{word}".')
    return words[word.lower()]


def _overrules_in(row: JudgedRow, id_: str, word: str, why: str) -> Iterator[Overrule]:
    """The overrule, if the row has a verdict with this id."""
    key, case, output = row.key, row.case, row.output
    made = partial(Overrule, set=key.set, row=key.id, variant=key.variant, why=why, id=id_)
    for metric, claims in ((FAITHFULNESS, row.claims), (RECALL, row.reference_claims)):
        for index, claim in ((n, c) for n, c in enumerate(claims) if c.id == id_):
            yield made(
                metric=metric,
                text=claim.text if row.keeps_text else None,
                judge="harmless" if claim.minor else claim.verdict,
                verdict=_verdict(word, _ON_A_CLAIM, "a claim"),
                inputs=question_hash(case),
                claim=claims_behind(metric, claims, case, output).place(index),
            )
    for metric, judged in ((m, j) for m, j in row.judged.items() if j.id == id_):
        verdict = _verdict(word, _ON_A_SCORE, metric)
        if verdict == "pass" and metric in (FAITHFULNESS, RECALL):
            raise SetupError(
                f"A pass on {metric} would hide every claim of the row. Overrule the claims that "
                "the judge got wrong: the failure shows their ids."
            )
        yield made(
            metric=metric,
            text=shorten(output.final_answer, _MOST_TEXT) if row.keeps_text else None,
            judge=f"{judged.score:.2f}",
            verdict=verdict,
            inputs=judged.inputs,
        )


def run(options: Namespace) -> Iterator[str]:
    id_, why = options.id.lower(), " ".join(options.why.split())
    if why in ("", WHY):
        raise SetupError("--why takes your reason. A reviewer will read it.")
    rows = earlier_rows(options.report)
    found = [(row, new) for row in rows for new in _overrules_in(row, id_, options.verdict, why)]
    if not found:
        raise SetupError(
            f'{options.report or "The last run"} has no verdict with the id "{options.id}".\n'
            "Copy the id from a failure or a JSON report. If it is from another run, such as one "
            "in CI, name that run's JSON report with --report."
        )
    # Tests that mock a part of the pipeline share their ids.
    row, new = max(found, key=lambda pair: pair[1].judge != pair[1].verdict)
    overrules = read_overrules(row.project, Path.cwd())
    write_overrules(row.project, {**overrules, new.id: new}.values())
    text = f" {quoted(new.text)}" if new.text else ""
    yield f"{new.row}, {new.metric}:{text} is now {new.verdict} (the judge: {new.judge})."
    done = "It replaces the earlier overrule in" if new.id in overrules else "Written to"
    yield f"{done} {relative(row.project / OVERRULES, Path.cwd())}. Run again, and commit the file."
