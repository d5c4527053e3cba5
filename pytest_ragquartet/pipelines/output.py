"""Turns what a pipeline returned into a `RagOutput`, or says what is wrong with it."""

from collections.abc import Mapping

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case, RagOutput
from pytest_ragquartet.pipelines.chunks import read_chunks
from pytest_ragquartet.pipelines.responses import Parts, answer_text, parts_of
from pytest_ragquartet.pipelines.shapes import WrongShape, field_of, kind_of
from pytest_ragquartet.settings import DOC_ID_FIELD
from pytest_ragquartet.text import well_formed

SHAPE = '{"answer": "...", "contexts": [{"id": "...", "text": "..."}]}'


def output_of(parts: Parts, doc_id_field: str) -> RagOutput:
    """A copy, so that a pipeline which reuses its lists cannot change an earlier row."""
    answer = answer_text(parts.answer)
    return RagOutput(
        None if answer is None else well_formed(answer), read_chunks(parts.chunks, doc_id_field)
    )


def as_output(returned: object, doc_id_field: str = DOC_ID_FIELD) -> RagOutput:
    try:
        parts = parts_of(returned)
        if parts.chunks is None and not isinstance(returned, Mapping):
            raise WrongShape(kind_of(returned))
        if parts.chunks is None and isinstance(returned, Mapping) and "contexts" not in returned:
            raise WrongShape(f'no "contexts", in {kind_of(returned)}')
        return output_of(parts, doc_id_field)
    except WrongShape as problem:
        raise RowError(f"The pipeline returned {problem}.\n{_advice(returned)}") from None


def _advice(returned: object) -> str:
    if isinstance(returned, Mapping) and "contexts" not in returned:
        if returned.keys() == {"query", "result"}:
            return "Build the chain with return_source_documents=True."
        if any(field_of(outputs, "replies") for outputs in returned.values()):
            return 'Run the pipeline with include_outputs_from={"your_retriever"}.'
    return f"Return a RagOutput, or {SHAPE}."


def recorded_output(case: Case, doc_id_field: str) -> RagOutput | RowError:
    if "contexts" not in case.recorded:
        return RowError(
            'The pipeline is "recorded", but the row has no "contexts".\n'
            'Add its "answer" and "contexts", with [] if nothing was retrieved.'
        )
    try:
        return as_output(case.recorded, doc_id_field)
    except RowError as fault:
        return fault.again()
