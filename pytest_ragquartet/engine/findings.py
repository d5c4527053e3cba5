"""What the judge is asked about a row, and what is decided without asking.

Each function yields its tasks and is sent the judgements, so it does not care who waits for them.
"""

from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from pytest_ragquartet.engine.judge_service import Answer, TaskRunner
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.hashing import portable
from pytest_ragquartet.judgements import (
    CheckClaims,
    CheckReference,
    Coverage,
    ReadAnswer,
    Reading,
    Ruling,
    Rulings,
    Task,
)
from pytest_ragquartet.metrics.matching import match_reference
from pytest_ragquartet.model import Case, Claim, RagOutput
from pytest_ragquartet.protocols import Matches

T = TypeVar("T")
Inquiry = Generator[Task, Any, T]


def _history(case: Case) -> tuple[Mapping[str, str], ...]:
    return tuple({**turn, "content": portable(turn["content"])} for turn in case.history)


def _passages(output: RagOutput) -> dict[int, str]:
    """Those that are not blank, by their position among the contexts."""
    chunks = enumerate(output.contexts)
    return {position: portable(chunk.text) for position, chunk in chunks if chunk.text.strip()}


def _claims(
    texts: Sequence[str], rulings: Sequence[Ruling], positions: Sequence[int]
) -> tuple[Claim, ...]:
    return tuple(
        Claim(
            text,
            ruling.verdict,
            context=None if ruling.passage is None else positions[ruling.passage],
            quote=ruling.quote,
            reason=ruling.reason,
        )
        for text, ruling in zip(texts, rulings, strict=True)
    )


def read(case: Case, output: RagOutput) -> Inquiry[Reading]:
    answer = output.answer or ""
    if not answer.strip():
        return Reading("declined", 0.0, (), "The answer is empty.")
    reading: Reading = yield ReadAnswer(portable(case.question), portable(answer), _history(case))
    return reading


def check(texts: tuple[str, ...], output: RagOutput) -> Inquiry[tuple[Claim, ...]]:
    passages = _passages(output)
    if not texts or not passages:
        return tuple(Claim(text, "unsupported", reason="No text was retrieved.") for text in texts)
    reply: Rulings = yield CheckClaims(texts, tuple(passages.values()))
    return _claims(texts, reply.rulings, list(passages))


def cover(case: Case, output: RagOutput) -> Inquiry[Matches]:
    """For a row that has only a reference."""
    reference, passages = portable(case.reference or ""), _passages(output)
    if not passages:
        return match_reference([Claim(reference, "unsupported")], (), len(output.contexts))
    question, texts, positions = portable(case.question), tuple(passages.values()), list(passages)
    reply: Coverage = yield CheckReference(question, reference, texts, _history(case))
    claims = _claims(reply.claims, reply.rulings, positions)
    useful = [positions[index] for index in reply.useful]
    return match_reference(claims, useful, len(output.contexts))


def pursue(inquiry: Inquiry[None], task_runner: TaskRunner) -> Future[None]:
    """Each task is submitted as soon as the one before is answered, on whichever thread that is."""
    ended: Future[None] = Future()

    def resume(answer: Answer | None) -> None:
        try:
            while not isinstance(answer, Future) or answer.done():
                if isinstance(answer, Future):
                    error = answer.exception()
                    answer = error if isinstance(error, RowError) else answer.result()
                if isinstance(answer, RowError):
                    answer = task_runner.submit(inquiry.throw(answer.again()))
                else:
                    answer = task_runner.submit(inquiry.send(answer))
        except StopIteration:
            ended.set_result(None)
        except Exception as error:
            ended.set_exception(error)
        else:
            answer.add_done_callback(resume)

    resume(None)
    return ended
