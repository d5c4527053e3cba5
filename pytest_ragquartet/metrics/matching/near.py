"""Finds what is like a label, where the label itself is not found."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from pytest_ragquartet.metrics.matching.places import sentences_in
from pytest_ragquartet.metrics.matching.plain_text import words_of
from pytest_ragquartet.model import Context

# The share of a label's terms that a near match has.
_LEAST_SHARE = 0.55
# What it costs to need one sentence more than the label has.
_EXTRA_SENTENCE = 0.1
_STEM_LETTERS = 5
_COMMON_WORD = re.compile(
    "an?|the|of|to|in|on|at|by|for|from|with|as|and|or|but|if|is|are|was|were|be|been|has|have|had"
    "|do|does|can|may|will|its?|this|that|you|your|we|our|they|their|he|his|she|her|which|who|s"
)
_ANY_NUMBER = "#"
_EXTENSION = re.compile(r"\.[a-z]{2,8}$")


def terms_of(text: str) -> set[str]:
    """The stems of the telling words. A number is half alike with any other number."""
    words = [word for word in words_of(text) if not _COMMON_WORD.fullmatch(word)]
    numbers = {word for word in words if word[-1].isdigit()}
    stems = {word.removesuffix("s")[:_STEM_LETTERS] for word in words if word not in numbers}
    return stems | numbers | ({_ANY_NUMBER} if numbers else set())


def _sentences(text: str) -> Iterator[str]:
    for paragraph in re.split(r"\n\s*\n|\n(?=[#*|-])", text):
        line = " ".join(paragraph.split())
        yield from (line[place.start : place.stop] for place in sentences_in(line))


def near_text(label: str, chunks: Iterable[Context]) -> Context | None:
    """The sentences that are most like the label, with the ids of their chunk."""
    wanted, length = terms_of(label), len(list(_sentences(label)))
    best, found = _LEAST_SHARE, None
    for chunk in chunks if wanted else ():
        sentences = list(_sentences(chunk.text))
        shared = [wanted & terms_of(sentence) for sentence in sentences]
        for extra in (0, 1):
            for start in range(max(1, len(sentences) - length - extra + 1)):
                window = slice(start, start + length + extra)
                share = len(set().union(*shared[window])) / len(wanted) - extra * _EXTRA_SENTENCE
                if share > best:
                    best = share
                    found = Context(" ".join(sentences[window]), chunk.id, chunk.doc_id)
    return found


def extension_of(name: str) -> str:
    found = _EXTENSION.search(name.partition("#")[0].lower())
    return found[0] if found else ""


def name_words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+|\d+", _EXTENSION.sub("", name.casefold())))


def telling_file_name(name: str) -> str | None:
    """The last part of a path, unless many folders have a file of that name."""
    file = PurePosixPath(name)
    is_telling = extension_of(name) and file.stem.lower() not in ("index", "readme")
    return file.name if is_telling else None


def are_near_names(one: str, other: str) -> bool:
    """Whether a file was moved, or its name gained or lost words. "doc-1" is not like "doc-2"."""
    if (file := telling_file_name(one)) and file == PurePosixPath(other).name:
        return True
    fewer, more = sorted(map(name_words, (one, other)), key=len)
    numbers = [re.findall(r"\d+", name) for name in (one, other)]
    if all(numbers) and numbers[0] != numbers[1]:
        return False
    return fewer <= more and any(len(word) > 2 and word.isalpha() for word in fewer)
