"""Picks the answer and the contexts out of a service's JSON."""

from collections.abc import Mapping
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.visitor import TreeInterpreter

from pytest_ragquartet.model import RagOutput
from pytest_ragquartet.pipelines.output import output_of
from pytest_ragquartet.pipelines.responses import Parts, parts_of
from pytest_ragquartet.pipelines.shapes import WrongShape, kind_of
from pytest_ragquartet.settings import Endpoint, Settings


class _Search(TreeInterpreter):
    """Notes the keys that were looked for, as `hits[*].misspelt` gives `[]` and no error."""

    def __init__(self) -> None:
        super().__init__()
        self.found: set[str] = set()
        self.lacking: dict[str, object] = {}

    def visit_field(self, node: Any, value: Any) -> Any:
        result = value.get(node["value"]) if isinstance(value, dict) else None
        if result is None:
            self.lacking.setdefault(node["value"], value)
        else:
            self.found.add(node["value"])
        return result


def _pick(setting: str, expression: str, value: object) -> Any:
    search, tree = _Search(), jmespath.compile(expression).parsed
    try:
        result = search.visit(tree, value)
    except (JMESPathError, TypeError) as error:
        reason = getattr(error, "function_name", None)
        step = f"{reason}()" if reason else "one of its steps"
        raise WrongShape(f'a value that {setting} = "{expression}" cannot use in {step}') from None
    never = [(key, owner) for key, owner in search.lacking.items() if key not in search.found]
    # `a || b` says that a key may be absent.
    is_hollow = result == [] and never and tree["type"] != "or_expression"
    if result is None or is_hollow:
        key, owner = never[0] if never else (None, value)
        place = f'there is no "{key}" in' if key else "it is"
        raise WrongShape(f'nothing for {setting} = "{expression}": {place} {kind_of(owner)}')
    return result


def read_reply(reply: object, endpoint: Endpoint, settings: Settings) -> RagOutput:
    """What is not described is looked for where a Python pipeline would have put it."""
    answer, chunks = parts_of(reply)
    if endpoint.contexts:
        chunks = _pick("contexts", endpoint.contexts, reply)
    elif chunks is None:
        raise WrongShape(f'no "contexts", in {kind_of(reply)}')
    if endpoint.answer:
        answer = _pick("answer", endpoint.answer, reply)
    elif answer is None and settings.metrics is None:
        raise WrongShape(
            f'no "answer", in {kind_of(reply)}. To score a retriever alone, set '
            'metrics = ["context_precision", "context_recall"]'
        )
    if isinstance(chunks, list):
        chunks = _described(chunks, endpoint)
    return output_of(Parts(answer, chunks), settings.doc_id_field)


def _pick_each(name: str, expression: str, chunks: list[Any]) -> list[Any]:
    """A chunk may lack an id. If all do, the expression is taken to be wrong."""
    found, faults = [], []
    for chunk in chunks:
        try:
            found.append(_pick(f"context_{name}", expression, chunk))
        except WrongShape as fault:
            found.append(None)
            faults.append(fault)
    if faults and (name == "text" or len(faults) == len(chunks)):
        raise faults[0]
    return found


def _described(chunks: list[Any], endpoint: Endpoint) -> list[Any]:
    expressions = {
        "text": endpoint.context_text,
        "id": endpoint.context_id,
        "doc_id": endpoint.context_doc_id,
    }
    picked = {name: _pick_each(name, path, chunks) for name, path in expressions.items() if path}
    if not picked:
        return chunks
    return [
        {
            **(chunk if isinstance(chunk, Mapping) else {"text": chunk}),
            **{name: values[at] for name, values in picked.items()},
        }
        for at, chunk in enumerate(chunks)
    ]
