"""The ways in which an app may number its passages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pytest_ragquartet.metrics.citations.marks import Cited
from pytest_ragquartet.metrics.citations.sources import NOT_RETRIEVED, Mark, Target
from pytest_ragquartet.model import Context

FROM_ONE = "The numbers were read as the retrieved passages, from 1."
FROM_ZERO = "The numbers were read as the retrieved passages, from 0."


@dataclass(frozen=True)
class Numbering:
    description: str
    targets: Mapping[int, Target]

    def target_of(self, mark: Mark) -> Target:
        return mark.target if mark.number is None else self.targets.get(mark.number, NOT_RETRIEVED)


def by_position(contexts: Sequence[Context], first: int) -> Numbering:
    targets = {first + n: frozenset([n]) for n in range(len(contexts))}
    return Numbering(FROM_ONE if first else FROM_ZERO, targets)


def numberings(cited: Cited, contexts: Sequence[Context]) -> list[Numbering]:
    """Those that the output allows, the most usual first."""
    used = {mark.number for each in cited.statements for mark in each.marks}
    by_list = Numbering("The numbers were read by the answer's source list.", cited.listed)
    if cited.listed and used - {None} <= cited.listed.keys():
        return [by_list]
    first = 0 if 0 in used else 1
    documents: dict[object, set[int]] = {}
    for position, chunk in enumerate(contexts):
        name = (position,) if chunk.doc_id is None else chunk.doc_id
        documents.setdefault(name, set()).add(position)
    by_document = {n: frozenset(each) for n, each in enumerate(documents.values(), first)}
    ids = [str(chunk.id) for chunk in contexts]
    by_id = {int(id_): frozenset([n]) for n, id_ in enumerate(ids) if id_.isdecimal()}
    found = [
        by_list,
        by_position(contexts, first),
        Numbering(f"The numbers were read as the distinct documents, from {first}.", by_document),
        Numbering("The numbers were read as the ids of the chunks.", by_id),
        Numbering('The numbers were read by the "citations" field.', cited.in_field),
    ]
    return [each for each in found if each.targets] or [by_position(contexts, first)]
