"""Gives one question to the user's function, and reads what it returns."""

import inspect
from collections.abc import Awaitable

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case, RagOutput
from pytest_ragquartet.pipelines.call_context import PipelineCall
from pytest_ragquartet.pipelines.frameworks import HISTORY_INPUTS, Ask, with_question
from pytest_ragquartet.pipelines.output import as_output
from pytest_ragquartet.pipelines.streams import needs_a_loop, read_async_generator, read_generator


def ask_once(
    pipeline: Ask, case: Case, call: PipelineCall, doc_id_field: str
) -> RagOutput | Awaitable[object]:
    returned = _call(pipeline, case)
    if needs_a_loop(returned):
        return read_async_generator(returned)
    if inspect.isawaitable(returned):
        return returned
    return read_result(returned, case, call, doc_id_field)


def _call(pipeline: Ask, case: Case) -> object:
    history = [dict(turn) for turn in case.history]
    parameters = list(inspect.signature(pipeline).parameters)
    offered = {"case": case, **dict.fromkeys((*HISTORY_INPUTS, "messages"), history)}
    named = {name: offered[name] for name in parameters[1:] if name in offered}
    if parameters[:1] == ["messages"]:
        return pipeline(with_question(history, case.question), **named)
    if history and not named:
        raise no_history_input(
            "Make the pipeline a function with the parameters (question, history)"
        )
    return pipeline(case.question, **named)


def no_history_input(cure: str) -> RowError:
    return RowError(
        'The row has a "history", but the pipeline has no input for it.\n'
        f"{cure}, or remove the row's history."
    )


def read_result(returned: object, case: Case, call: PipelineCall, doc_id_field: str) -> RagOutput:
    returned = read_generator(returned)
    if call.chunk_list is None:
        parts = returned if isinstance(returned, dict) else getattr(returned, "__dict__", {})
        call.chunk_list = parts.get("contexts")
    return as_output(returned, doc_id_field, case.question)
