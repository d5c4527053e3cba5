"""What the judge is asked about a row, and what is decided without asking."""

from dataclasses import replace

from pytest_ragquartet.engine.judging import Judging
from pytest_ragquartet.judgements import CheckClaims, ReadAnswer, Reading
from pytest_ragquartet.model import Claim
from pytest_ragquartet.protocols import Sample


def _portable(text: str) -> str:
    """A Windows checkout must find the replies that were recorded elsewhere."""
    return text.replace("\r\n", "\n")


async def with_reading(judging: Judging, sample: Sample) -> Sample:
    case, answer = sample.case, sample.output.answer or ""
    if not answer.strip():
        return replace(sample, reading=Reading("declined", 0.0, (), "The answer is empty."))
    history = tuple({**turn, "content": _portable(turn["content"])} for turn in case.history)
    task = ReadAnswer(_portable(case.question), _portable(answer), history)
    return replace(sample, reading=await judging.judge(task))


async def with_claims(judging: Judging, sample: Sample) -> Sample:
    """`sample` already has its reading."""
    assert sample.reading is not None
    texts = sample.reading.claims
    passages = {
        index: _portable(chunk.text)
        for index, chunk in enumerate(sample.output.contexts)
        if chunk.text.strip()
    }
    if not texts or not passages:
        bare = (Claim(text, "unsupported", reason="No text was retrieved.") for text in texts)
        return replace(sample, claims=tuple(bare))
    reply = await judging.judge(CheckClaims(texts, tuple(passages.values())))
    positions = list(passages)
    claims = (
        Claim(
            text,
            ruling.verdict,
            context=None if ruling.passage is None else positions[ruling.passage],
            quote=ruling.quote,
            reason=ruling.reason,
        )
        for text, ruling in zip(texts, reply.rulings, strict=True)
    )
    return replace(sample, claims=tuple(claims))
