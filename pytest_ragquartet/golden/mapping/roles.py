"""Decides which field each column of one row is read as. It looks at no other row."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Literal

from pytest_ragquartet.golden.aliases import (
    CONTEXT_IDS,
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
from pytest_ragquartet.golden.linked_files import LINK
from pytest_ragquartet.golden.mapping.contents import (
    EXTENSION,
    FILE_NAME,
    has_marks,
    is_empty,
    members,
    parse_grade,
    parsed,
    text_of,
)

# All that the choice of a field may know about a cell.
Content = Literal[
    "empty", "number", "ids", "files", "place", "passages", "marked", "assertion", "other"
]
Contents = Mapping[str, Content]
# The rank of a column that has our own name for its field.
OWN = -1
_VAGUE = (SOME_CONTEXTS, SOME_DOCUMENTS, SOME_SOURCE)
_ID = re.compile(r"[a-z]{1,20}[-_:#/]?\d[\w:#/-]*|\w+_\d+|[0-9a-f]{8}[0-9a-f-]{8,}")
# promptfoo's checks, such as "contains: 30", "similar(0.8):Soon" and "is-json".
_ASSERTION = re.compile(r"[a-z][a-z0-9-]*(\([\d.]*\))?:|(not-)?(is|contains)-[a-z-]+\Z")
_PLACE = re.compile(
    r"(\b(section|sec|chapter|ch|page|pp?|clause|article|paragraph|appendix|table)\b\.?|\u00a7)"
    rf"\s*\d|{EXTENSION}\b",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def _role_to_test(column: str) -> str | None:
    """The column's role, if its name leaves open what its cells hold."""
    role = role_of(column)
    is_open = role and role.name in (GRADE, "reference", *DOCUMENT_ROLES)
    return role.name if role and is_open and not names_answer(column) else None


def content_of(column: str, value: object) -> Content:
    if is_empty(value):
        return "empty"
    if column.startswith("__") and _ASSERTION.match(str(value)):
        return "assertion"
    if (role := _role_to_test(column)) is None:
        return "other"
    items = members(value := parsed(value))
    # "relevant" grades the line's document, unless it lists documents.
    is_list = isinstance(value, list) and any(parse_grade(each) not in (0, 1) for each in items)
    if role == GRADE and not (is_list and fold(column) == "relevant"):
        return "other" if parse_grade(value) is None else "number"
    texts = [(text_of(each) or "").strip() for each in items]
    if role == "reference" and any(map(LINK.fullmatch, texts)):
        return "other"

    def most(test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(text)) for text in texts) > len(texts)

    if role != "reference":
        # A document's id can be a title of several words. A chunk's id cannot.
        is_part = fold(column).endswith(("chunk", "chunks", "facts"))
        if most(lambda text: _is_passage(text) or (is_part and _plain_words(text) > 1)):
            return "files" if most(_is_file) else "passages"
        if role == GRADE:
            return "ids"
    elif isinstance(value, list) and most(_is_id):
        return "ids"
    elif fold(column) == "references" and any(isinstance(each, dict) for each in items):
        return "passages" if most(bool) else "ids"
    return "files" if most(_is_file) else "place" if most(_is_place) else "other"


def content_of_unknown(value: object) -> Content:
    """For a column whose name says nothing."""
    return "marked" if isinstance(value, str | list | dict) and has_marks(value) else "other"


def _is_file(text: str) -> object:
    return FILE_NAME.fullmatch(text.rpartition("\n")[2])


def _is_id(text: str) -> object:
    return " " not in text and (_is_file(text) or _ID.fullmatch(text))


def _plain_words(text: str) -> int:
    """Count the lower-case words that a name or a title would write with a capital."""
    words = [word.strip(".,!?") for word in text.split()[1:]]
    plain = [word for word in words if word.isalpha() and len(word) > 2 and word == word.lower()]
    return sum(word not in ("and", "the", "for") for word in plain)


def _is_passage(text: str) -> object:
    is_long = len(text.split()) > 12 or re.search("[\u3002\uff0c]", text)
    # "Acme Inc." is no sentence.
    return is_long or (text.endswith((".", "!", "?")) and _plain_words(text))


def _is_place(text: str) -> object:
    """Whether the text cites a place, such as "Section 4.2" or "Handbook, p. 12"."""
    return len(text.split()) <= 8 and _PLACE.search(text) and _plain_words(text) < 2


def _first_role(column: str, content: Content) -> Role | None:
    """The role by the column's name, unless the content plainly says otherwise."""
    role = role_of(column)
    if content == "marked":
        return Role("evidence", 5)
    if role and role.name == GRADE and content in ("ids", "files", "passages"):
        return Role(GOLD_DOCUMENTS, 5)
    return None if content == "assertion" else role


def decide_roles(
    row: Contents, configured: Mapping[str, str | None], *, recorded: bool, may_be_ours: bool
) -> dict[str, Role]:
    """`configured` maps each field that the settings name to its column, or to None if unread."""
    named = {
        column: Role(column, OWN) if column == found.name else found
        for column in row
        if column not in configured.values() and (found := _first_role(column, row[column]))
    }
    if may_be_ours and recorded:
        named.update({own: Role(own, OWN) for own in ("answer", "contexts") if own in named})
    for column in [c for c in named if _role_to_test(c) == "reference"]:
        role: Role | None = named.pop(column)
        other_references = [each for each in named.values() if each.name == "reference"]
        has_other = bool(other_references or configured.get("reference"))
        answers = [each for each in named.values() if each.name == SOME_ANSWER]
        content, is_plural = row[column], fold(column) == "references"
        if may_be_ours and column == "reference":
            role = Role(GOLD_DOCUMENTS, 3) if has_other and content == "files" else role
        elif content in ("ids", "passages"):
            role = Role("relevant_ids" if content == "ids" else "evidence", 3)
        elif is_plural or (fold(column) == "reference" and (has_other or answers)):
            # Beside another answer, a "Reference" may cite where that answer is.
            if content in ("files", "place"):
                role = Role(GOLD_DOCUMENTS, 3) if content == "files" else None
            elif content != "empty":
                # Taking the other column's role and rank is a tie, which asks the user to choose.
                tied = other_references or (answers if is_plural and not recorded else [])
                role = min(tied, default=role)
        named.update({column: role} if role else {})

    def holders(role: str) -> list[str]:
        return [*filter(None, [configured.get(role)]), *(c for c in named if named[c].name == role)]

    has_reference = "reference" in configured or bool(holders("reference") + holders("references"))
    is_reference = not has_reference and (not recorded or bool(holders("answer")))
    answers_given = holders("answer") + ([] if is_reference else holders(SOME_ANSWER))
    generated = any(row[column] != "empty" for column in answers_given)
    are_gold = bool(holders("contexts")) or not (recorded or generated)
    # With a `supporting_*` column, the contexts include wrong passages, so they are not evidence.
    has_support = any(fold(c).startswith("supporting") and row[c] != "empty" for c in named)

    roles = {}
    for column, (name, rank) in named.items():
        if name == SOME_ANSWER:
            name, rank = "reference" if is_reference else "answer", rank + 10
        elif name == SOME_CONTEXTS:
            if are_gold and has_support:
                continue
            name, rank = "evidence" if are_gold else "contexts", rank + 10
        elif name in DOCUMENT_ROLES:
            if not (field := _documents(column, name, row[column], generated=generated)):
                continue
            name, rank = field, rank if field == "relevant_ids" else rank + 20
        if name not in configured:
            roles[column] = Role(name, OWN if column == name in OUTPUT_ROLES else rank)
    for column in [c for c, role in roles.items() if role.name == "contexts"]:
        # `passage_id` belongs to `passage`.
        ids = [c for c in named if c not in roles and fold(c) == f"{fold(column)}id"]
        if ids and row[ids[0]] != "empty" != row[column] and CONTEXT_IDS not in configured:
            roles[ids[0]] = Role(CONTEXT_IDS, 10)
    answer_columns = {c for c, role in roles.items() if role.name == "reference"}
    if "references" in answer_columns and "references" in configured:
        del roles["references"]
    elif may_be_ours and answer_columns - {"reference"} == {"references"}:
        roles["references"] = Role("references", OWN)
    return {c: r for c, r in roles.items() if r.name != GRADE or _is_grade(c, roles, row)}


def _documents(column: str, name: str, content: Content, *, generated: bool) -> str | None:
    """The field of a column that may hold ids or passages."""
    is_text = names_text(column)
    if name != GOLD_DOCUMENTS and content == "empty":
        return None
    if name == SOME_SOURCE and not is_text and content != "files":
        return None
    # Beside a generated answer, these may be what was retrieved.
    is_gold = name == GOLD_DOCUMENTS or not generated
    says_ids = any(word.endswith(("id", "ids")) for word in words_of(column))
    if is_text or (not says_ids and content == "passages"):
        return "evidence" if is_gold else "contexts"
    return "relevant_ids" if is_gold else None


def _is_grade(column: str, roles: dict[str, Role], row: Contents) -> bool:
    """Whether the column grades the line's document. A "Score" could also grade an answer."""
    labels = [role_of(c) for c, r in roles.items() if r.name in RETRIEVAL_LABELS and r.rank != OWN]
    has_answer = any(
        role.name in ("reference", "references", "answer") and row[c] != "empty"
        for c, role in roles.items()
    )
    is_listing = not has_answer and any(label and label.name in _VAGUE for label in labels)
    if fold(column) != GRADE and roles[column].rank == 0:
        return is_listing or (row[column] == "number" and bool(labels))
    return is_listing and row[column] == "number"


def in_our_shape(roles: dict[str, Role], *, recorded: bool) -> Collection[str]:
    """The columns of a JSON line that stay metadata, since no label or output is lost by that."""

    def is_aside(column: str, role: Role) -> bool:
        given = role_of(column)
        return (
            (role.name in ("id", "tags") and fold(column) not in (role.name, "tag"))
            or (role.name in OUTPUT_ROLES and not recorded)
            or (given is not None and given.name == SOME_SOURCE and not names_text(column))
            or role.name == GRADE
            or len(column) == 1
        )

    others = {c: role for c, role in roles.items() if c != role.name}
    aside = [column for column, role in others.items() if is_aside(column, role)]
    return aside if all(c in aside or role.name in roles for c, role in others.items()) else ()
