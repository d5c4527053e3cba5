"""Drops small talk, and counts the questions that ask the same as one."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from pytest_ragquartet.drafting.logs.reading import Asked
from pytest_ragquartet.drafting.search import stems
from pytest_ragquartet.metrics.matching.plain_text import words_of

# A longer message is a pasted text.
MOST_CHARACTERS = 1000

# Words that are left out at either end of a question.
_COURTESY = (
    "(?:hi|hello|hey|good (?:morning|afternoon|evening))(?: there| team| again)?|please|pls"
    "|(?:many )?(?:thanks|thank you|thx)(?: a lot| so much| very much| again| in advance)?"
    "|ok|okay|sorry|excuse me|quick question|hallo|guten (?:tag|morgen)|danke|vielen dank|bitte"
    "|bonjour|salut|merci(?: beaucoup)?|hola|(?:muchas )?gracias|por favor|ciao|grazie|olá"
    "|obrigad[oa]|привет|спасибо|你 好|您 好|谢 谢|请 问|こ ん に ち は|あ り が と う"
)
# Words that are small talk only when the message has nothing else.
_CHAT = (
    "yes|yeah|yep|no|nope|sure|great|good|nice|cool|perfect|awesome|fine|alright|wow|lol|haha|hm+"
    "|bye|goodbye|good night|cheers|see you(?: later)?|have a (?:nice|good|great) day|got it|i see"
    "|never mind|nevermind|test|testing|\\d+|help(?: me)?|i need help|can you help(?: me)?|yo"
    "|(?:for )?(?:your|the) help|how are you(?: doing| today)?|who are you|what (?:s|is) your name"
    "|what s up|(?:are you|is any(?:one|body)|any(?:one|body)) (?:there|here)|i have a question"
    "|are you (?:a |an )?(?:real )?(?:bot|robot|human|person|ai|real)|tell me a joke"
    "|(?:that|this|it) (?:s |is |was )?(?:very |really )?(?:all|helpful|helps|helped|worked|great)"
    "|you (?:re|are) (?:the best|great|useless|welcome)|ja|nein|oui|non|sí|tschüss|adiós|再 见"
)
_SMALL_TALK = re.compile(f"(?:(?:{_COURTESY}|{_CHAT}) )*")
_MOST_SMALL_TALK_WORDS = 14
# Words that only frame a question. Negations, numbers, "when", "why", "must" and so on stay.
_FRAME = re.compile(
    rf"^(?:(?:{_COURTESY}) )+|(?<= )(?:(?:{_COURTESY}) ){{1,4}}$"
    r"|\b(?:(?:how|want|need|like|possible|way) to|tell me|how|what|whats|please|an?|the|i|me|my|we"
    r"|our|you|your|do|does|is|are|am|s|can|could|would|there) "
)
# What would be lost from "C#" and "plan A".
_PART_OF_A_NAME = re.compile(r"(?<=[A-Za-z])#|(?<=[a-z] )A\b")
_NEGATION = re.compile(r"\b(?:ca not|cannot|cant|dont|doesnt|isnt|arent)\b")
_POINTS_BACK = re.compile(r"^(?:and|but|about)\b|\b(?:it|its|they|them|that|this|those|one|s?he)\b")

# The words that matter in a question, and in the question that it follows.
_Key = tuple[tuple[str, ...], ...]


@dataclass
class Group:
    """The questions that ask the same. `terms` are the stems of the words that matter in them."""

    terms: tuple[str, ...]
    times: int = 0
    wordings: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Asked] = field(default_factory=dict)

    def add(self, asked: Asked, times: int) -> None:
        self.times += times
        self.wordings[asked.question] += times
        known = self.examples.setdefault(asked.question, asked)
        if _preference(asked) > _preference(known):
            self.examples[asked.question] = asked

    @property
    def usual(self) -> Asked:
        """The most frequent wording."""
        return self.examples[self.wordings.most_common(1)[0][0]]


def _preference(asked: Asked) -> tuple[bool, int]:
    """Of equal questions, prefer one that has a reference, and then one with less history."""
    return bool(asked.reference), -len(asked.history)


@dataclass
class Grouped:
    groups: list[Group] = field(default_factory=list)
    messages: int = 0
    small_talk: int = 0
    too_long: int = 0
    known: int = 0

    @property
    def repeats(self) -> int:
        return sum(group.times - 1 for group in self.groups)


def _words(text: str) -> tuple[str, ...]:
    """The words that matter, in order. Small talk has none."""
    words = words_of(_PART_OF_A_NAME.sub(r"x\g<0>x", text[:MOST_CHARACTERS]))
    line = _NEGATION.sub("not", "".join(f"{word} " for word in words))
    if len(words) <= _MOST_SMALL_TALK_WORDS and _SMALL_TALK.fullmatch(line):
        return ()
    return tuple(_FRAME.sub("", line).split())


def _earlier_words(asked: Asked, words: tuple[str, ...]) -> tuple[str, ...]:
    """What a follow-up is about. "How much is it?" is a new question after each subject."""
    if not asked.history or (len(words) > 1 and not _POINTS_BACK.search(" ".join(words))):
        return ()
    earlier = (_words(turn["content"]) for turn in asked.history[::-1] if turn["role"] == "user")
    return next(filter(None, earlier), ())


def _key(asked: Asked) -> _Key:
    words = _words(asked.question)
    return words, _earlier_words(asked, words)


def group_questions(log: Iterable[Asked], known: Iterable[Asked] = ()) -> Grouped:
    """Questions are joined only if the same words matter in them. `known` ones are left out."""
    found = Grouped()
    by_words: dict[_Key, Group] = {}
    for asked in log:
        found.messages += asked.times
        if len(asked.question) > MOST_CHARACTERS:
            found.too_long += asked.times
        elif (key := _key(asked))[0]:
            by_words.setdefault(key, Group(key[0])).add(asked, asked.times)
        else:
            found.small_talk += asked.times
    known_keys = list(map(_key, known))
    stem_of = stems(word for key in (*by_words, *known_keys) for words in key for word in words)

    def stemmed(key: _Key) -> _Key:
        return tuple(_in_order([stem_of[word] for word in words]) for words in key)

    unwanted = set(map(stemmed, known_keys))
    by_stems: dict[_Key, Group] = {}
    for key, part in by_words.items():
        if (key := stemmed(key)) in unwanted:
            found.known += part.times
            continue
        group = by_stems.setdefault(key, Group(key[0] + key[1]))
        for wording, times in part.wordings.items():
            group.add(part.examples[wording], times)
    found.groups = list(by_stems.values())
    return found


def _in_order(terms: list[str]) -> tuple[str, ...]:
    """Two words may swap, as in "password reset". But "PDF to Word" is not "Word to PDF"."""
    return tuple(sorted(terms) if len(terms) == 2 else terms)
