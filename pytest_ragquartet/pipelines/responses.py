"""Finds the answer and the chunks in what a pipeline returned, whichever framework made it."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pytest_ragquartet.pipelines.shapes import WrongShape, field_of, first_field, kind_of, unwrapped

_ANSWERS = ("answer", "result", "response", "output_text", "output")
_CHUNKS = ("contexts", "source_documents", "source_nodes", "context", "documents")
_HAYSTACK_OUTPUTS = frozenset({"answers", "replies", "documents"})


class Parts(NamedTuple):
    """Neither is checked yet. None is a part that was not found."""

    answer: object
    chunks: object


def parts_of(returned: object) -> Parts:
    if isinstance(returned, list):
        return Parts(None, returned)
    if not isinstance(returned, Mapping) or "contexts" not in returned:
        returned = unwrapped(returned)
        if hasattr(returned, "source_nodes"):
            return Parts(_llama_answer(returned), returned.source_nodes)
        if parts := _haystack_answer(returned) or _haystack_result(returned):
            return parts
    return Parts(first_field(returned, _ANSWERS), first_field(returned, _CHUNKS))


def answer_text(answer: object) -> str | None:
    """The text of a string, or of any of the frameworks' messages."""
    if answer is None or isinstance(answer, str):
        return answer
    # LlamaIndex's ChatResponse holds a message.
    message = unwrapped(field_of(answer, "message") or answer)
    for content in (field_of(message, name) for name in ("text", "content", "blocks")):
        if isinstance(content, str):
            return content
        if isinstance(content, list):
            # Blocks of reasoning and tool calls have no text.
            texts = (part if isinstance(part, str) else field_of(part, "text") for part in content)
            return "".join(text for text in texts if isinstance(text, str))
    raise WrongShape(f'an "answer" that is not a string: {kind_of(answer)}')


def _llama_answer(response: Any) -> object:
    if callable(finish := getattr(response, "get_response", None)):
        return finish().response
    if getattr(response, "chat_stream", None) is not None and not response.response:
        return "".join(response.response_gen).strip()
    return first_field(response, _ANSWERS)


def is_async_stream(returned: object) -> bool:
    return hasattr(returned, "source_nodes") and (
        inspect.iscoroutinefunction(getattr(returned, "get_response", None))
        or getattr(returned, "achat_stream", None) is not None
    )


async def read_to_the_end(stream: Any) -> dict[str, object]:
    text = getattr(stream, "response", None) or "".join(
        [token async for token in stream.async_response_gen()]
    )
    return {"answer": text, "contexts": stream.source_nodes}


def _haystack_answer(answer: object) -> Parts | None:
    """A `GeneratedAnswer`."""
    data, documents = field_of(answer, "data"), field_of(answer, "documents")
    return Parts(data, documents) if isinstance(data, str) and documents is not None else None


def _haystack_result(result: object) -> Parts | None:
    """The outputs of one component, or those of a pipeline's, by name and in the order they ran."""
    if not isinstance(result, Mapping) or first_field(result, _ANSWERS) is not None:
        return None
    outputs = {
        name: value
        for component in (*result.values(), result)
        if isinstance(component, Mapping)
        for name, value in component.items()
        if name in _HAYSTACK_OUTPUTS and isinstance(value, Sequence) and not isinstance(value, str)
    }
    if not outputs:
        return None
    if answers := outputs.get("answers"):
        best = unwrapped(answers[0])
        # The builder has the documents only if they were connected to it.
        cited = field_of(best, "documents")
        return Parts(field_of(best, "data") or "", cited or outputs.get("documents", cited))
    replies = outputs.get("replies")
    return Parts(replies[0] if replies else None, outputs.get("documents"))
