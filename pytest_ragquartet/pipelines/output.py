"""Turns what a pipeline returned into a `RagOutput`, or says what is wrong with it."""

from collections.abc import Mapping, Sequence

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Context, RagOutput, canonical_id
from pytest_ragquartet.text import listing, well_formed

SHAPE = '{"answer": "...", "contexts": [{"id": "...", "text": "..."}]}'


def wrong_shape(problem: str) -> RowError:
    return RowError(f"The pipeline returned {problem}.\nReturn a RagOutput, or {SHAPE}.")


def _kind(value: object) -> str:
    if isinstance(value, Mapping):
        return f"a dict with the keys [{listing(map(str, value))}]"
    return "None" if value is None else f"a value of type {type(value).__name__}"


def _id(value: object) -> str | None:
    id_ = canonical_id(value)
    return id_ and well_formed(id_)


def _context(chunk: object) -> Context:
    fields = vars(chunk) if isinstance(chunk, Context) else chunk
    if isinstance(fields, str):
        return Context(well_formed(fields))
    if not isinstance(fields, Mapping) or not isinstance(fields.get("text"), str):
        raise wrong_shape(f'a context with no "text" string: {_kind(fields)}')
    return Context(well_formed(fields["text"]), _id(fields.get("id")), _id(fields.get("doc_id")))


def as_output(returned: object) -> RagOutput:
    """A copy, so that a pipeline which reuses its lists cannot change an earlier row."""
    fields = vars(returned) if isinstance(returned, RagOutput) else returned
    if not isinstance(fields, Mapping):
        raise wrong_shape(_kind(fields))
    if "contexts" not in fields:
        raise wrong_shape(f'no "contexts", in {_kind(fields)}')
    answer, contexts = fields.get("answer"), fields["contexts"]
    if not isinstance(answer, str | None):
        raise wrong_shape(f'an "answer" that is not a string: {_kind(answer)}')
    if isinstance(contexts, str | bytes) or not isinstance(contexts, Sequence):
        raise wrong_shape(f'"contexts" that are not a list: {_kind(contexts)}')
    return RagOutput(
        None if answer is None else well_formed(answer), tuple(map(_context, contexts))
    )
