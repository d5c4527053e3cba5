"""Gives one question to the user's function, and reads what it returns."""

import inspect
from collections.abc import Awaitable

from pytest_ragquartet.model import Case, RagOutput
from pytest_ragquartet.pipelines.call_context import PipelineCall
from pytest_ragquartet.pipelines.frameworks import Ask
from pytest_ragquartet.pipelines.output import as_output
from pytest_ragquartet.pipelines.streams import needs_a_loop, read_async_generator, read_generator


def ask_once(
    pipeline: Ask, case: Case, call: PipelineCall, doc_id_field: str
) -> RagOutput | Awaitable[object]:
    offered = {"case": case, "history": [dict(turn) for turn in case.history]}
    wanted = inspect.signature(pipeline).parameters
    returned = pipeline(
        case.question, **{name: offered[name] for name in offered if name in wanted}
    )
    if needs_a_loop(returned):
        return read_async_generator(returned)
    return returned if inspect.isawaitable(returned) else read_result(returned, call, doc_id_field)


def read_result(returned: object, call: PipelineCall, doc_id_field: str) -> RagOutput:
    returned = read_generator(returned)
    if call.chunk_list is None:
        parts = returned if isinstance(returned, dict) else getattr(returned, "__dict__", {})
        call.chunk_list = parts.get("contexts")
    return as_output(returned, doc_id_field)
