"""The names that other tools and people use for our fields.

A column's "role" is what its name says that it holds: one of our fields, or a constant below.
"""

import re
from functools import lru_cache
from typing import NamedTuple

# Ambiguous roles. The file's other columns and values decide the field.
SOME_ANSWER = "a reference or a generated answer"
SOME_CONTEXTS = "gold or retrieved passages"
GOLD_DOCUMENTS = "ids or passages"
SOME_DOCUMENTS = "ids or passages, gold or retrieved"
SOME_SOURCE = "files, or where the question came from"
# Roles that are converted into another field.
CONTEXT_IDS = "context_ids"
UNANSWERABLE = "unanswerable"
MESSAGES = "messages"
GRADE = "grade"
DOCUMENT_ROLES = (GOLD_DOCUMENTS, SOME_DOCUMENTS, SOME_SOURCE)
# The roles that hold a pipeline's recorded output.
OUTPUT_ROLES = ("answer", "contexts", CONTEXT_IDS)
# The fields that a retriever is scored on.
RETRIEVAL_LABELS = ("relevant_ids", "evidence")
LABELS = (*RETRIEVAL_LABELS, "reference", "references")


def _each(firsts: str, seconds: str) -> str:
    return " ".join(first + second for first in firsts.split() for second in seconds.split())


def _any_number(names: str) -> str:
    return f"{names} {_each(names, 's')}"


_GOLD = "expected reference ref gold golden groundtruth gt correct ideal true target"
_WANTED = f"{_GOLD} relevant positive"
_ACTUAL = "actual generated predicted bot llm rag ai system chatbot assistant"
_BY_PEOPLE = "human expert sme annotated annotator approved verified"
_SHOULD = "should must expect expects"
_ANSWER = "answer response output"
_MUST = "must should answermust answershould"
_CONTAIN = "contain contains include mention"
_PLURALS = "answers responses outputs"
_ANSWERS = f"{_ANSWER} {_PLURALS}"
_PASSAGES = _any_number("context passage quote snippet excerpt")
_FILES = _any_number("doc document file filename filepath source article url")
_PIECE_IDS = _any_number(_each("chunk context passage node", "id"))
_FILE_IDS = _any_number(_each("doc document file source article page", "id"))

# Each role's names, as `fold` writes them. A string's position is its rank: of two columns for one
# field, the lower rank wins. An empty string skips a rank.
_TABLE: dict[str, tuple[str, ...]] = {
    "question": (
        "question",
        "questions query queries userinput questiontext querytext "
        + _each("user test customer eval", "question query"),
        "input inputs inputtext prompt userprompt usermessage request q",
    ),
    MESSAGES: ("messages",),
    "id": ("id", _each("question query case test testcase example sample", "id") + " qid", "ids"),
    "reference": (
        "reference",
        f"{_each(_GOLD, _ANSWER)} groundtruth truth expectedresult answerkey generationgt",
        f"{_each(_GOLD, _PLURALS)} groundtruths",
        f"expected ideal gold target expectedfacts references {_each(_BY_PEOPLE, _ANSWERS)} "
        + _each("acceptable accepted valid possible", "answers responses"),
    ),
    # A "model answer" is the ideal one to a teacher, and the generated one to an engineer.
    SOME_ANSWER: (
        "answer modelanswer",
        "answers answertext responses",
        "output outputs outputsresult a",
    ),
    "answer": (
        "",
        f"{_each(_ACTUAL, _ANSWER)} response modelresponse modeloutput outputtext",
        f"{_each(_ACTUAL, _PLURALS)} prediction predictions completion generation",
    ),
    "evidence": (
        "evidence",
        _each(f"{_WANTED} source evidence", _PASSAGES) + " evidencelist evidencetext positivectxs",
        _each("supporting", f"{_PASSAGES} evidence text") + " quote quotes",
    ),
    SOME_CONTEXTS: ("contexts", "context", "passage passages"),
    "contexts": (
        "",
        _each("retrieved retrieval actual", f"{_PASSAGES} chunks docs documents results texts"),
    ),
    CONTEXT_IDS: ("", _each("retrieved", f"ids {_PIECE_IDS}"), _each("retrieved", _FILE_IDS)),
    "relevant_ids": (
        "relevantids",
        _each(_WANTED, f"ids {_PIECE_IDS}") + " relevantid qrels",
        _each(_WANTED, _FILE_IDS),
    ),
    GOLD_DOCUMENTS: (
        *("", "", ""),
        _each(_WANTED, f"{_FILES} chunk chunks") + " expectedretrievedcontext",
        _each("supporting", f"{_FILES} facts") + " referencetext referencetexts relevanttext",
    ),
    SOME_DOCUMENTS: (
        *("", "", "", ""),
        _PIECE_IDS,
        _FILE_IDS,
        _any_number(_each("source", "doc document file url chunk text") + " filepath filename"),
        _any_number("document documentname docname chunk"),
    ),
    SOME_SOURCE: (*[""] * 8, "source sources file files doc docs"),
    GRADE: (
        "relevance relevancy relevancegrade relevancelabel rel relevant isrelevant",
        "grade score label relevancescore",
    ),
    "answerable": (
        "answerable",
        "isanswerable",
        _each(f"{_SHOULD} can", "answer")
        + " "
        + _each(f"{_SHOULD} shouldbe expected", "answerable"),
    ),
    UNANSWERABLE: (
        "",
        "unanswerable isunanswerable isimpossible shouldrefuse",
        _each(f"{_SHOULD} expected", "refusal abstain abstention decline") + " mustrefuse",
    ),
    "must_contain": (_each(_MUST, _CONTAIN) + " " + _each(_ANSWER, "contains"),),
    "must_not_contain": (
        _each(_MUST, _each("not", _CONTAIN)) + " " + _each(_ANSWER, "notcontains doesnotcontain"),
    ),
    "criteria": ("criteria criterion",),
    "history": ("history", "chathistory conversationhistory previousturns"),
    "tags": ("tags", "tag", "category categories", "topic topics"),
    "thresholds": ("thresholds",),
    "known_bad": ("knownbad",),
}

# Keys of objects that wrap a row's fields. Anything inside an `_EXPECTED` object is a label.
_INPUTS = "inputs|input|vars|item|data|request"
_OUTPUTS = "outputs|output"
_EXPECTED = "reference_?outputs|reference|expected_?output|expected|expectations|ground_?truth"
ENVELOPE = re.compile(f"{_INPUTS}|{_OUTPUTS}|{_EXPECTED}", re.IGNORECASE)
_INSIDE = re.compile(
    rf"(?:{_INPUTS}|(?P<outputs>{_OUTPUTS})|(?P<gold>{_EXPECTED}))(?P<joint>[._])(?P<name>.+)",
    re.IGNORECASE,
)
_AS_GOLD = {
    SOME_ANSWER: "reference",
    "answer": "reference",
    SOME_CONTEXTS: "evidence",
    SOME_DOCUMENTS: GOLD_DOCUMENTS,
    SOME_SOURCE: GOLD_DOCUMENTS,
}

# Last words that do not change a name's role.
_TEXT_WORDS = frozenset({"text", "texts", "content", "contents"})
_LANGUAGE = re.compile("en|de|fr|es|pt|nl|ja|zh|ko|ru|english|german|french|spanish")
_MODEL = re.compile("(chat)?gpt|claude|gemini|llama|mistral|qwen|deepseek|sonnet|haiku|opus")
# Any longer name for the wanted documents, such as `expected_source_url` or `gold_doc_titles`.
_WANTED_DOCUMENTS = re.compile(
    f"({'|'.join(_WANTED.split())}|supporting)"
    f"({'|'.join(_FILES.split())}|citations?|(page|chunk)(?=ur|link)){{1,3}}"
    "((id|url|uri|link|name|path|title)s?)?"
)
_REMARK = re.compile(r"(?P<name>[^(\[]+)[(\[](?P<remark>[^()]*)[)\]]\W*")


class Role(NamedTuple):
    name: str
    rank: int


NAMES = {
    name: Role(role, rank)
    for role, ranks in _TABLE.items()
    for rank, names in enumerate(ranks)
    for name in names.split()
}


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """Drop case and punctuation, so that "Expected Answer(s)" equals `expected_answer`."""
    return re.sub(r"\((s|optional|required)\)|[\W_]", "", name.casefold().replace("#", "no"))


def words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200].replace("#", " no "))
    return re.findall(r"[^\W_]+", spaced.casefold())


def names_text(column: str) -> bool:
    is_run_together = re.search(r"(?<!con)texts?\Z", fold(column)) is not None
    return is_run_together or not _TEXT_WORDS.isdisjoint(words_of(column))


def names_answer(column: str) -> bool:
    """True for "Bob's Answer" and "Answer (old)", but not for "Answer Length"."""
    words = words_of(re.split(r"[(\[]", column)[0])
    return bool(words) and words[-1] in _ANSWERS.split()


@lru_cache(maxsize=4096)
def role_of(column: str) -> Role | None:
    role = NAMES.get(fold(column)) or _role_by_path(column) or _role_by_words(column)
    if not role and _WANTED_DOCUMENTS.fullmatch(fold(column)):
        return Role(GOLD_DOCUMENTS, 5)
    return role


def _role_by_words(column: str) -> Role | None:
    """Match a name with extra words, such as "Expected Answer (EN)". An exact name ranks first."""
    if names_answer(column) and any(map(_MODEL.match, words_of(column))):
        return Role("answer", 3)
    found = _REMARK.fullmatch(column[:200])
    words, remark = words_of(found["name"] if found else column), found["remark"] if found else ""
    if remark and (reordered := NAMES.get(fold(remark) + "".join(words))):
        return reordered
    while words and (words[-1] in _TEXT_WORDS or _LANGUAGE.fullmatch(words[-1])):
        words.pop()
    if not (role := NAMES.get("".join(words))):
        return None
    # Text in brackets can change the meaning of a one-word name, as in "Response (ms)".
    is_clear = len(words) > 1 or words[0] in ("question", "evidence", "answerable", "tags")
    if remark and not is_clear and not _LANGUAGE.fullmatch(fold(remark)):
        return None
    return Role(role.name, role.rank + 1)


def _role_by_path(column: str) -> Role | None:
    inside = _INSIDE.fullmatch(column[:200])
    if not inside or not (role := role_of(inside["name"])):
        return None
    # CSV exports write `input.question` as `input_question`. But `input_id` is not such a path.
    if inside["joint"] == "_" and role.name not in ("question", "answer", SOME_ANSWER):
        return None
    if inside["gold"]:
        return None if role.name == "question" else Role(_AS_GOLD.get(role.name, role.name), 1)
    if inside["outputs"]:
        # `outputs` holds expected answers in a data set, but generated ones in an experiment.
        name = {"answer": SOME_ANSWER, "question": None}.get(role.name, role.name)
        return Role(name, role.rank) if name else None
    return role
