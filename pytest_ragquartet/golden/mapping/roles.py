"""Decides which field each column is read as, from its name and, if needed, its values."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from pytest_ragquartet.golden.aliases import (
    DOCUMENT_ROLES,
    GOLD_DOCUMENTS,
    GRADE,
    OUTPUT_ROLES,
    RETRIEVAL_LABELS,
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
from pytest_ragquartet.golden.mapping.contents import (
    EXTENSION,
    FILE_NAME,
    is_placeholder,
    members,
    parse_grade,
    parsed_sample,
    text_of,
)

# A column's values that are not blank.
Values = Callable[[str], Sequence[Any]]
# The rank of a column that has our own name for its field.
OWN = -1
_VAGUE = (SOME_CONTEXTS, SOME_DOCUMENTS, SOME_SOURCE)
_ID = re.compile(r"[a-z]{1,20}[-_:#/]?\d[\w:#/-]*|\w+_\d+|[0-9a-f]{8}[0-9a-f-]{8,}")
_PLACE = re.compile(
    r"(\b(section|sec|chapter|ch|page|pp?|clause|article|paragraph|appendix|table)\b\.?|\u00a7)"
    rf"\s*\d|{EXTENSION}\b",
    re.IGNORECASE,
)
_IN_TITLES = frozenset({"and", "the", "for"})


def decide_roles(
    columns: Collection[str],
    values: Values,
    configured: dict[str, str | None],
    *,
    recorded: bool,
    may_be_ours: bool,
) -> dict[str, Role]:
    """`configured` maps each field that the settings name to its column, or to None if unread."""
    named = {
        column: Role(column, OWN) if column == found.name else found
        for column in columns
        if column not in configured.values() and (found := role_of(column))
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
        return [*filter(None, [configured.get(role)]), *(c for c in named if named[c].name == role)]

    has_reference = "reference" in configured or bool(holders("reference"))
    is_reference = not has_reference and (not recorded or bool(holders("answer")))
    answers = holders("answer") + ([] if is_reference else holders(SOME_ANSWER))
    generated = any(not is_placeholder(value) for c in answers for value in values(c))
    are_gold = bool(holders("contexts")) or not (recorded or generated)
    # With a `supporting_*` column, the contexts include wrong passages, so they are not evidence.
    has_support = any(fold(c).startswith("supporting") and values(c) for c in named)

    roles = {}
    for column, (name, rank) in named.items():
        if name == SOME_ANSWER:
            name, rank = "reference" if is_reference else "answer", rank + 10
        elif name == SOME_CONTEXTS:
            if are_gold and has_support:
                continue
            name, rank = "evidence" if are_gold else "contexts", rank + 10
        elif name in DOCUMENT_ROLES:
            if not (field := _documents(column, name, values(column), generated=generated)):
                continue
            name, rank = field, rank if field == "relevant_ids" else rank + 20
        if name not in configured:
            roles[column] = Role(name, OWN if column == name in OUTPUT_ROLES else rank)
    return {c: r for c, r in roles.items() if r.name != GRADE or _is_grade(c, roles, values)}


def _filled_roles(others: dict[str, Role], values: Values, name: str) -> list[Role]:
    return [role for column, role in others.items() if role.name == name and values(column)]


def _own_reference(others: dict[str, Role], values: Values) -> Role:
    is_cited = _filled_roles(others, values, "reference") and most(values("reference"), is_file)
    return Role(GOLD_DOCUMENTS, 3) if is_cited else Role("reference", OWN)


def _vague_reference(
    column: str, role: Role, others: dict[str, Role], values: Values, *, recorded: bool
) -> Role | None:
    """A "Ground Truth" may list ids, and a "Reference" may cite where the answer is."""
    given, name = values(column), fold(column)
    sample = parsed_sample(given)
    if all(isinstance(each, list) for each in sample) and most(given, is_id):
        return Role("relevant_ids", 3)
    if name not in ("reference", "references") or not sample:
        return role
    is_plural = name == "references"
    if is_plural and any(isinstance(each, dict) for value in sample for each in members(value)):
        return Role("evidence", 3) if most(given, bool) else Role("relevant_ids", 3)
    references, answers = (
        _filled_roles(others, values, each) for each in ("reference", SOME_ANSWER)
    )
    if not (references or answers or is_plural):
        return role
    if most(given, is_file):
        return Role(GOLD_DOCUMENTS, 3)
    if most(given, is_place):
        return None
    # Taking the other column's role and rank causes a tie, which asks the user to choose.
    return min(references or (answers if is_plural and not recorded else []), default=role)


def _documents(column: str, name: str, given: Sequence[Any], *, generated: bool) -> str | None:
    """The field of a column that may hold ids or passages."""
    if name != GOLD_DOCUMENTS and not given:
        return None
    is_text = names_text(column)
    if name == SOME_SOURCE and not is_text and not most(given, is_file):
        return None
    # Beside generated answers, these may be what was retrieved.
    is_gold = name == GOLD_DOCUMENTS or not generated
    says_ids = any(word.endswith(("id", "ids")) for word in words_of(column))
    # A document's id can be a title of several words. A chunk's id cannot.
    test = is_prose if fold(column).endswith(("chunk", "chunks", "facts")) else is_passage
    if is_text or (not says_ids and most(given, test)):
        return "evidence" if is_gold else "contexts"
    return "relevant_ids" if is_gold else None


def _is_grade(column: str, roles: dict[str, Role], values: Values) -> bool:
    """Whether the column grades the line's document. A "Score" could also grade an answer."""
    labels = [
        role_of(c)
        for c, role in roles.items()
        if role.name in RETRIEVAL_LABELS and role.rank != OWN
    ]
    is_vague = any(label and label.name in _VAGUE for label in labels)
    has_answers = any(r.name in ("reference", "answer") and values(c) for c, r in roles.items())
    is_clear = fold(column) != GRADE and roles[column].rank == 0
    if is_clear and is_vague and not has_answers:
        return True
    are_numbers = bool(values(column)) and None not in map(parse_grade, values(column))
    return are_numbers and (bool(labels) if is_clear else is_vague and not has_answers)


def in_our_shape(
    roles: dict[str, Role], unlabelled: Collection[str], *, recorded: bool
) -> dict[str, Role]:
    """In JSON Lines, keep other tools' names as metadata, unless a label or output would be lost.

    `unlabelled` are the columns of the rows that have no label under our own names.
    """
    roles = {
        column: role
        for column, role in roles.items()
        if role.name not in RETRIEVAL_LABELS
        or fold(column) == fold(role.name)
        or column in unlabelled
    }

    def is_aside(column: str, role: Role) -> bool:
        given = role_of(column)
        return (
            (role.name in ("id", "tags") and fold(column) not in (role.name, "tag"))
            or (role.name in OUTPUT_ROLES and not recorded)
            or (given is not None and given.name == SOME_SOURCE and not names_text(column))
            or role.name == GRADE
            or len(column) == 1
        )

    others = [c for c, role in roles.items() if c != role.name and role.name not in roles]
    if any(not is_aside(column, roles[column]) for column in others):
        return roles
    return {c: role for c, role in roles.items() if c == role.name or not is_aside(c, role)}


def most(values: Sequence[Any], test: Callable[[str], object]) -> bool:
    texts = [text_of(each) or "" for value in parsed_sample(values) for each in members(value)]
    return 2 * sum(bool(test(text.strip())) for text in texts) > len(texts)


def is_file(text: str) -> object:
    return FILE_NAME.fullmatch(text.rpartition("\n")[2])


def is_id(text: str) -> object:
    return " " not in text and (is_file(text) or _ID.fullmatch(text))


def _plain_words(text: str) -> int:
    """Count the lower-case words that a name or a title would write with a capital."""
    words = (word.strip(".,!?") for word in text.split()[1:])
    return sum(w.isalpha() and len(w) > 2 and w == w.lower() and w not in _IN_TITLES for w in words)


def is_passage(text: str) -> object:
    if is_file(text):
        return False
    if len(text.split()) > 12 or re.search("[\u3002\uff0c]", text):
        return True
    # "Acme Inc." is no sentence.
    return text.endswith((".", "!", "?")) and _plain_words(text)


def is_prose(text: str) -> object:
    """A passage, or a part of a sentence."""
    return is_passage(text) or (not is_file(text) and _plain_words(text) > 1)


def is_place(text: str) -> object:
    """Whether the text cites a place, such as "Section 4.2" or "Handbook, p. 12"."""
    return len(text.split()) <= 8 and _plain_words(text) < 2 and _PLACE.search(text)
