"""Decides, from all of a file's columns, which field each one feeds."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from pytest_ragquartet.golden.mapping import looks
from pytest_ragquartet.golden.mapping.aliases import (
    CONTEXT_IDS,
    GOLD_DOCUMENTS,
    GRADE,
    LABELS,
    SOME_ANSWER,
    SOME_CONTEXTS,
    SOME_DOCUMENTS,
    SOME_SOURCE,
    Role,
    fold,
    names_answer,
    names_text,
    role_of,
    words_of,
)
from pytest_ragquartet.golden.mapping.contents import members
from pytest_ragquartet.golden.mapping.grades import grade_in

# A column's values that are not blank.
Values = Callable[[str], Sequence[Any]]
# The rank of a column that has our own name for its field.
OWN = -1
_OUTPUT = ("answer", "contexts", CONTEXT_IDS)
_DOCUMENTS = (GOLD_DOCUMENTS, SOME_DOCUMENTS, SOME_SOURCE)
_VAGUE = (SOME_CONTEXTS, SOME_DOCUMENTS, SOME_SOURCE)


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
        column: Role(column, OWN) if column == found.name else found
        for column in columns
        if column not in settled.values() and (found := role_of(column))
    }
    if may_be_ours and recorded:
        named.update({own: Role(own, OWN) for own in ("answer", "contexts") if own in named})
    for column in [c for c in named if named[c].name == "reference" and not names_answer(c)]:
        others = {c: role for c, role in named.items() if c != column}
        role: Role | None
        if may_be_ours and column == "reference":
            role = _own_reference(others, values)
        else:
            role = _vague_reference(column, named[column], others, values, recorded=recorded)
        named = {**named, column: role} if role else others

    def holders(role: str) -> list[str]:
        return [*filter(None, [settled.get(role)]), *(c for c in named if named[c].name == role)]

    has_reference = "reference" in settled or bool(holders("reference"))
    is_reference = not has_reference and (not recorded or bool(holders("answer")))
    answers = holders("answer") + ([] if is_reference else holders(SOME_ANSWER))
    generated = any(not looks.is_placeholder(value) for c in answers for value in values(c))
    are_gold = bool(holders("contexts")) or not (recorded or generated)
    # Then a context is all that there was to choose from, distractors included.
    has_support = any(fold(c).startswith("supporting") and values(c) for c in named)

    roles = {}
    for column, (name, rank) in named.items():
        if name == SOME_ANSWER:
            name, rank = "reference" if is_reference else "answer", rank + 10
        elif name == SOME_CONTEXTS:
            if are_gold and has_support:
                continue
            name, rank = "evidence" if are_gold else "contexts", rank + 10
        elif name in _DOCUMENTS:
            if not (field := _documents(column, name, values(column), generated=generated)):
                continue
            name, rank = field, rank if field == "relevant_ids" else rank + 20
        if name not in settled:
            roles[column] = Role(name, OWN if column == name in _OUTPUT else rank)
    return {c: r for c, r in roles.items() if r.name != GRADE or _grades(c, roles, values)}


def _rivals(others: dict[str, Role], values: Values, name: str) -> list[Role]:
    return [role for column, role in others.items() if role.name == name and values(column)]


def _own_reference(others: dict[str, Role], values: Values) -> Role:
    is_cited = _rivals(others, values, "reference") and looks.most(
        values("reference"), looks.is_file
    )
    return Role(GOLD_DOCUMENTS, 3) if is_cited else Role("reference", OWN)


def _vague_reference(
    column: str, role: Role, others: dict[str, Role], values: Values, *, recorded: bool
) -> Role | None:
    """A "Ground Truth" may list ids, and a "Reference" may cite where the answer is."""
    given, name = values(column), fold(column)
    sample = looks.parsed_sample(given)
    if all(isinstance(each, list) for each in sample) and looks.most(given, looks.is_id):
        return Role("relevant_ids", 3)
    if name not in ("reference", "references") or not sample:
        return role
    is_plural = name == "references"
    if is_plural and any(isinstance(each, dict) for value in sample for each in members(value)):
        return Role("evidence", 3) if looks.most(given, bool) else Role("relevant_ids", 3)
    references, answers = (_rivals(others, values, each) for each in ("reference", SOME_ANSWER))
    if not (references or answers or is_plural):
        return role
    if looks.most(given, looks.is_file):
        return Role(GOLD_DOCUMENTS, 3)
    if looks.most(given, looks.is_place):
        return None
    # To share its rival's role and rank is to tie with it.
    return min(references or (answers if is_plural and not recorded else []), default=role)


def _documents(column: str, name: str, given: Sequence[Any], *, generated: bool) -> str | None:
    """The field of a column that may hold ids or passages."""
    if name != GOLD_DOCUMENTS and not given:
        return None
    is_text = names_text(column)
    if name == SOME_SOURCE and not is_text and not looks.most(given, looks.is_file):
        return None
    # Beside generated answers, these may be what was retrieved.
    is_gold = name == GOLD_DOCUMENTS or not generated
    says_ids = any(word.endswith(("id", "ids")) for word in words_of(column))
    # A document may go by a title, but a chunk does not.
    test = (
        looks.is_prose if fold(column).endswith(("chunk", "chunks", "facts")) else looks.is_passage
    )
    if is_text or (not says_ids and looks.most(given, test)):
        return "evidence" if is_gold else "contexts"
    return "relevant_ids" if is_gold else None


def _grades(column: str, roles: dict[str, Role], values: Values) -> bool:
    """Whether it grades the line's document. A "Score" may as well grade an answer."""
    labels = [role_of(c) for c, role in roles.items() if role.name in LABELS and role.rank != OWN]
    is_vague = any(label and label.name in _VAGUE for label in labels)
    has_answers = any(r.name in ("reference", "answer") and values(c) for c, r in roles.items())
    is_clear = fold(column) != GRADE and roles[column].rank == 0
    if is_clear and is_vague and not has_answers:
        return True
    are_numbers = bool(values(column)) and None not in map(grade_in, values(column))
    return are_numbers and (bool(labels) if is_clear else is_vague and not has_answers)


def in_our_shape(
    roles: dict[str, Role], unlabelled: Collection[str], *, recorded: bool
) -> dict[str, Role]:
    """Other names are metadata, unless a label or an output would be lost.

    `unlabelled` are the columns of the rows that have no label under our own names.
    """
    roles = {
        column: role
        for column, role in roles.items()
        if role.name not in LABELS or fold(column) == fold(role.name) or column in unlabelled
    }

    def is_aside(column: str, role: Role) -> bool:
        given = role_of(column)
        return (
            (role.name in ("id", "tags") and fold(column) not in (role.name, "tag"))
            or (role.name in _OUTPUT and not recorded)
            or (given is not None and given.name == SOME_SOURCE and not names_text(column))
            or role.name == GRADE
            or len(column) == 1
        )

    others = [c for c, role in roles.items() if c != role.name and role.name not in roles]
    if any(not is_aside(column, roles[column]) for column in others):
        return roles
    return {c: role for c, role in roles.items() if c == role.name or not is_aside(c, role)}
