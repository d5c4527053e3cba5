"""Decides, from all of a file's columns, which field each one feeds."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from pytest_ragquartet.golden.cells import FILE_NAME
from pytest_ragquartet.golden.contents import members, text_of
from pytest_ragquartet.golden.literals import literal
from pytest_ragquartet.golden.names import (
    CONTEXT_IDS,
    GOLD_DOCUMENTS,
    SOME_ANSWER,
    SOME_CONTEXTS,
    SOME_DOCUMENTS,
    SOME_SOURCE,
    Role,
    fold,
    role_of,
)

# A column's values that are not blank.
Values = Callable[[str], Sequence[Any]]
_SAMPLE = 200
_OUTPUT = ("answer", "contexts", CONTEXT_IDS)
_SENTENCE = re.compile(r"\s.*[.!?]\s*\Z|[\u3002\uff0c]", re.DOTALL)


def _most(values: Sequence[Any], test: Callable[[str], object]) -> bool:
    texts = []
    for value in values[:_SAMPLE]:
        parsed = literal(value) if isinstance(value, str) else None
        texts += [text_of(each) or "" for each in members(value if parsed is None else parsed)]
    return 2 * sum(bool(test(text.strip())) for text in texts) > len(texts)


def _is_file(text: str) -> object:
    return FILE_NAME.fullmatch(text.rpartition("\n")[2])


def _is_passage(text: str) -> object:
    return not _is_file(text) and (len(text.split()) > 12 or _SENTENCE.search(text[-200:]))


def settle_roles(
    columns: Collection[str],
    values: Values,
    settled: dict[str, str | None],
    *,
    recorded: bool,
    may_be_ours: bool,
) -> dict[str, Role]:
    """`settled` has the column, or None, for the fields that the settings decide."""
    named = {
        column: found
        for column in columns
        if column not in settled.values() and (found := role_of(column))
    }
    labelled = may_be_ours and not {"relevant_ids", "evidence"}.isdisjoint(columns)
    if may_be_ours and (recorded or labelled or ("answer" in named and "contexts" in named)):
        named.update({own: Role(own, 0) for own in ("answer", "contexts") if own in named})
    if not may_be_ours and any(role.name == SOME_ANSWER for role in named.values()):
        # Beside "Answer", a "Reference" full of file names is a citation.
        for column in named:
            if fold(column) == "reference" and _most(values(column), _is_file):
                named[column] = Role(GOLD_DOCUMENTS, 3)

    def holders(role: str) -> list[str]:
        return [*filter(None, [settled.get(role)]), *(c for c in named if named[c].name == role)]

    has_reference = "reference" in settled or bool(holders("reference"))
    is_reference = not has_reference and (not recorded or bool(holders("answer")))
    answers = holders("answer") + ([] if is_reference else holders(SOME_ANSWER))
    generated = any(map(values, answers))
    are_gold = bool(holders("contexts")) or not (recorded or generated)

    roles = {}
    for column, (role, rank) in named.items():
        if role == SOME_ANSWER:
            role, rank = "reference" if is_reference else "answer", rank + 10
        elif role == SOME_CONTEXTS:
            role, rank = "evidence" if are_gold else "contexts", rank + 10
        elif role in (GOLD_DOCUMENTS, SOME_DOCUMENTS, SOME_SOURCE):
            if role != GOLD_DOCUMENTS and not values(column):
                continue
            if role == SOME_SOURCE and not _most(values(column), _is_file):
                continue
            # Beside generated answers, these may be what was retrieved.
            is_gold = role == GOLD_DOCUMENTS or not generated
            if "id" not in fold(column) and _most(values(column), _is_passage):
                role, rank = "evidence" if is_gold else "contexts", rank + 20
            elif is_gold:
                role = "relevant_ids"
            else:
                continue
        if role not in settled:
            roles[column] = Role(role, rank)
    return _as_ours(roles, recorded=recorded) if may_be_ours else roles


def _as_ours(roles: dict[str, Role], *, recorded: bool) -> dict[str, Role]:
    """In our own shape, other names are metadata unless a label or an output would be lost."""
    if "relevant_ids" in roles:
        roles = {c: role for c, role in roles.items() if role.name != "evidence" or not role.rank}

    def is_aside(column: str, role: Role) -> bool:
        given = role_of(column)
        return (
            (role.name in ("id", "tags") and fold(column) not in (role.name, "tag"))
            or (role.name in _OUTPUT and not recorded)
            or (given is not None and given.name in (SOME_DOCUMENTS, SOME_SOURCE))
            or len(column) == 1
        )

    others = [c for c, role in roles.items() if c != role.name and role.name not in roles]
    if any(not is_aside(column, roles[column]) for column in others):
        return roles
    return {c: role for c, role in roles.items() if c == role.name or not is_aside(c, role)}
