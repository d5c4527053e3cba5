"""Finds the citations of an answer, and the sentence that each belongs to."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pytest_ragquartet.metrics.citations.sources import EXTENSION, Mark, Sources, Target
from pytest_ragquartet.metrics.matching.places import sentences_in
from pytest_ragquartet.model import RagOutput

_HEADING = r"(?:sources?|references?|citations?)(?: used)?"
_MAY_CITE = re.compile(rf"[\[(\u3010]|{EXTENSION}|source|reference|citation")
_CODE = re.compile(r"(```|~~~).*?(?:\1|\Z)|`[^`\n]+`|\$\$.*?\$\$", re.DOTALL)
_CANDIDATE = re.compile(
    r"!?\[(?P<text>\[\d+\]|[^\[\]\n]{0,200})\]\((?P<url>[^\s()]{1,500})(?: \"[^\"\n]*\")?\)"
    r"|[\[\u3010]\[?(?P<square>[^\[\]\u3010\u3011\n]{1,200})[\]\u3011]\]?"
    r"|\((?P<round>[^()\[\]\n]{1,200})\)"
    rf"|\b(?:according to|see|per|source:) (?P<bare>[\w./-]{{1,200}}{EXTENSION})",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"(?:sources?|doc(?:ument)?s?|passages?|chunks?|context|refs?|cite|citation)"
    r"(?:\s*:\s*|[ _#]*(?=\d[\d, -]*$))",
    re.IGNORECASE,
)
# Longer numbers are years or amounts, unless a chunk has that id.
_NUMBERS = re.compile(r"(\d{1,2})(?: ?[-\u2013] ?(\d{1,2}))?")
_LIST_HEADING = re.compile(rf"[#*_ ]*{_HEADING}[*_ ]*(?::[*_ ]*(.*)|$)", re.IGNORECASE)
_KEYED_LINE = re.compile(r" *(?:[-*] +)?\[\^?([\w-]{1,40})\](:?) *(?![\[(])(\S.*)")
_LISTED_LINE = re.compile(r" *(?:(\d{1,2})[.)]|[-*\u2022]) +(\S.*)")
_VARIABLE = re.compile(
    r"(?:\b(?:arr|array|list|lst|args|argv|nums|matrix|[a-z])|[a-z]_\w+|[a-z]{2}\.[a-z_]\w+)$"
)
# Ordinary words too, so they count as code only before `[0]`.
_COLLECTION = re.compile(r"\b(?:data|items|values|results?|rows?|choices|parts|[a-z]+[A-Z]\w*)$")
_BEFORE_VALUES = re.compile(r"(?:\b(?:range|interval|list|array|vector|shape|is|in)|=) ?$")
_AFTER_INDEX = re.compile(r" ?=|\.[a-z_]|\(")
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|vs|Mrs?|Ms|Dr|No|approx|U\.S)\.(?= )")
_WORD = re.compile(r"\w")
_COPIED_LETTERS = 12


@dataclass
class Statement:
    """A sentence with its citations. `place` is None if they are for the whole answer."""

    place: range | None
    marks: list[Mark] = field(default_factory=list)
    # Whether a citation ends it, and so stands for all that it says.
    is_cited_whole: bool = False


@dataclass(frozen=True)
class Cited:
    """What an answer cites. `text` is the answer with spaces in place of its citation marks."""

    text: str
    statements: list[Statement]
    # What the numbers mean by the answer's own source list, and by the `citations` field.
    listed: Mapping[int, Target]
    in_field: Mapping[int, Target]


def citations_in(output: RagOutput) -> Cited | None:
    """None if the output cites nothing."""
    answer, entries = output.final_answer, _field_entries(output)
    if not (entries or _MAY_CITE.search(answer.lower())):
        return None
    sources = Sources(output.contexts)
    body, keyed, unkeyed = _split_source_list(answer, sources)
    text, found = _marks_in(body, sources, keyed)
    statements = _by_sentence(text, found)
    of_field = [sources.mark_of(entry) for entry in entries]
    general = [*unkeyed, *of_field]
    if statements:
        # The marks say what each source is cited for, so a list only adds the missing sources.
        general = [mark for mark in general if mark.target == frozenset()]
    else:
        general += keyed.values()
    if general:
        statements.append(Statement(None, list(dict.fromkeys(general))))
    listed = {int(key): mark.target for key, mark in keyed.items() if key.isdecimal()}
    in_field = {n: mark.target for n, mark in enumerate(of_field, 1) if mark.number is None}
    return Cited(text, statements, listed, in_field) if statements else None


def _field_entries(output: RagOutput) -> list[object]:
    inner = output.metadata.get("metadata")
    given = output.metadata.get("citations")
    if given is None and isinstance(inner, Mapping):
        given = inner.get("citations")
    if isinstance(given, Mapping):
        return list(given.values())
    if isinstance(given, str):
        return [given] if given.strip() else []
    return list(given) if isinstance(given, list | tuple) else []


def _split_source_list(answer: str, sources: Sources) -> tuple[str, dict[str, Mark], list[Mark]]:
    """The answer without the source list at its end, and the entries with and without a key."""
    lines = answer.split("\n")
    headings = [n for n, line in enumerate(lines) if n and _LIST_HEADING.match(line)]
    start = headings[-1] if headings else len(lines)
    while not headings and start > 1 and _is_entry(lines[start - 1], sources):
        start -= 1
    keyed: dict[str, Mark] = {}
    unkeyed: list[Mark] = []
    for line in lines[start:]:
        heading = _LIST_HEADING.match(line)
        rest = (heading[1] or "") if heading else line
        for part in re.split(r"(?<=[^\]\s])[,; ]+(?=\[\d+\] \w)", rest):
            key, text = None, part.strip()
            if entry := _KEYED_LINE.fullmatch(part):
                key, text = entry[1], entry[3]
            elif entry := _LISTED_LINE.fullmatch(part):
                key, text = entry[1], entry[2]
            if key and _WORD.match(text.lstrip('*_"<[`')):
                keyed[key] = Mark(text, target=sources.described_by(text))
            elif marks := [m for _, each in _marks_in(part, sources, {})[1] for m in each]:
                unkeyed += marks
            else:
                named = (Mark(t, target=sources.described_by(t)) for t in re.split("[,;] ", text))
                unkeyed += (mark for mark in named if mark.target is not None)
    if not (keyed or unkeyed):
        return answer, {}, []
    return "\n".join(lines[:start]), keyed, unkeyed


def _is_entry(line: str, sources: Sources) -> bool:
    """Without a heading, a line such as "[1] Returns take a month." is part of the answer."""
    if not (entry := _KEYED_LINE.fullmatch(line)):
        return not line.strip()
    if not (entry[1].isdecimal() or "[^" in line):
        return False
    is_sentence = entry[3].rstrip().endswith((".", "!", "?"))
    return bool(entry[2] or not is_sentence or sources.named(entry[3]))


def _blank(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", "_", found[0])


def _marks_in(
    body: str, sources: Sources, keyed: Mapping[str, Mark]
) -> tuple[str, list[tuple[int, list[Mark]]]]:
    prose = _CODE.sub(_blank, body)
    letters, found = list(body), []
    # Where the last brackets that were no citation end: `[2]` in `arr[0][2]` is none either.
    other_end = -1
    for match in _CANDIDATE.finditer(prose):
        start, end = match.span()
        is_continued = start == other_end and match["square"]
        if is_continued or not (marks := _read(match, sources, keyed)):
            other_end = end if match["square"] else -1
            continue
        found.append((start, marks))
        # The words of a link, like a file's bare name, are part of the sentence.
        if not (match["bare"] or " " in (match["text"] or "")):
            letters[start:end] = " " * (end - start)
    return "".join(letters), found


def _read(match: re.Match[str], sources: Sources, keyed: Mapping[str, Mark]) -> list[Mark]:
    if match["url"]:
        return [] if match[0].startswith("!") else _link(match["text"], match["url"], sources)
    if name := match["bare"]:
        return [Mark(name, target=target)] if (target := sources.named(name)) else []
    inner = (match["square"] or match["round"]).partition("\u2020")[0].strip()
    if inner.startswith("^") and not inner[1:].isdecimal() and inner[1:] in keyed:
        return [Mark(match[0], target=keyed[inner[1:]].target)]
    if match["square"] and (_is_not_a_mark(match) or _is_copied(match, sources)):
        return []
    is_labelled = bool(_LABEL.match(inner)) and not sources.named(inner)
    if match["round"] and not is_labelled:
        # Round brackets hold ordinary words and numbers too.
        is_name = re.search(r"[^\W\d]", inner) and re.search(r"[\d_./#]", inner)
        return [Mark(inner, target=target)] if is_name and (target := sources.named(inner)) else []
    parts = [inner] if sources.named(inner) else re.split(r" ?[,;] ?(?!p\.|page )", inner)
    read = [list(_part(each.lstrip("^"), sources, is_labelled)) for each in parts]
    return [mark for marks in read for mark in marks] if all(read) else []


def _is_copied(match: re.Match[str], sources: Sources) -> bool:
    """Whether the brackets came with a passage's own words, like a footnote of that document."""
    start = match.start() - _COPIED_LETTERS
    return start >= 0 and bool(sources.quoting(match.string[start : match.end()]))


def _is_not_a_mark(match: re.Match[str]) -> bool:
    """Whether the brackets are a task box, an index into a variable or a list of values."""
    inner, start, end = match["square"], match.start(), match.end()
    before, after = match.string[max(0, start - 40) : start], match.string[end : end + 3]
    if inner in ("x", "X"):
        return True
    if "," in inner and inner[0].isdecimal() and _BEFORE_VALUES.search(before):
        return True
    if inner.startswith("^") or not re.search(r"[A-Za-z_]$", before):
        return False
    if inner == "0" and (re.match(r" \w", after) or _COLLECTION.search(before)):
        return True
    return bool(_VARIABLE.search(before) or _AFTER_INDEX.match(after))


def _part(part: str, sources: Sources, is_labelled: bool) -> Iterator[Mark]:
    if not sources.named(part) and (label := _LABEL.match(part)):
        is_an_id = part[label.end() :].isdecimal() and sources.has_names_like(part)
        part = part if is_an_id else part[label.end() :]
    if numbers := _NUMBERS.fullmatch(part):
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        yield from (Mark(f"[{number}]", number) for number in range(first, last + 1))
    elif target := sources.named(part):
        yield Mark(f"[{part}]", target=target)
    elif is_labelled:
        yield Mark(f"[{part}]", target=sources.described_by(part))
    elif re.search(r"[^\W\d]", part) and sources.has_names_like(part):
        yield Mark(f"[{part}]", target=frozenset())


def _link(text: str, url: str, sources: Sources) -> list[Mark]:
    """A link is ordinary, unless it leads to a retrieved source or reads like a citation."""
    number = re.fullmatch(r"\[?\^?(\d{1,2})\]?", text)
    is_file = re.search(rf"{EXTENSION}$", text)
    if target := sources.named(url) or (is_file and sources.named(text)):
        return [Mark(url, target=target)]
    is_citation = number or _LABEL.match(text) or re.fullmatch(_HEADING, text.lower())
    if is_citation and sources.has_names_like(url):
        return [Mark(url, target=frozenset())]
    if number and url.startswith("#"):
        return [Mark(f"[{number[1]}]", int(number[1]))]
    return [Mark(url)] if is_citation else []


def _by_sentence(text: str, found: list[tuple[int, list[Mark]]]) -> list[Statement]:
    """A mark after a full stop belongs to the sentence before, unless it starts a line of text."""
    unbroken = _ABBREVIATION.sub(_blank, text) if found else ""
    sentences = [s for s in sentences_in(unbroken) if re.search(r"[^\W\d]", text[s.start : s.stop])]
    statements: dict[range | None, Statement] = {}
    for at, marks in found:
        before, after = text[:at].rpartition("\n")[2], text[at:].partition("\n")[0]
        if re.search(r"[^\W\d]", before) or not _WORD.search(after):
            place = next((s for s in reversed(sentences) if s.start <= at), None)
        else:
            place = next((s for s in sentences if s.stop > at), None)
        if place and _LIST_HEADING.fullmatch(text[place.start : place.stop].strip(" .,")):
            place = None
        statement = statements.setdefault(place, Statement(place))
        statement.marks += [mark for mark in marks if mark not in statement.marks]
        statement.is_cited_whole = bool(place and not _WORD.search(text[at : place.stop]))
    return list(statements.values())
