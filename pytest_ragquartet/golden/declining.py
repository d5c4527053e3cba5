"""Recognises a reference that gives no answer, as generators of test sets write them."""

import re
from collections.abc import Sequence

_SOURCE = (
    r"(?:(?:the|this|these|our|any) )?(?:(?:given|provided|retrieved|available|above|supplied) )?"
    r"(?:contexts?|documents?|documentation|docs|passages?|texts?|sources?|information"
    r"|knowledge base)(?: (?:given|provided|above))?"
)
_QUESTION = r"(?:(?:the|this|that|your) )?(?:given )?(?:question|query)"
_ANSWER = (
    r"(?:(?:the|this|that|an|any|enough|sufficient) )?(?:relevant |requested )?"
    rf"(?:answer|information)(?: (?:to|for|to answer|about|on) (?:{_QUESTION}|this|that|it))?"
)
_FROM = rf"(?:in|from|by|with|based on) {_SOURCE}"
# The whole reference must match: "The price is not given in the documents; ask sales" answers.
_DECLINES = re.compile(
    r"(?:(?:sorry|unfortunately) )?(?:"
    rf"(?:(?:{_ANSWER}|{_QUESTION}|this|that|it) )?(?:is |was )?not (?:be )?"
    r"(?:(?:present|found|available|provided|given|mentioned|stated|specified|contained|covered"
    rf"|included|answered) )?{_FROM}"
    rf"|(?:(?:{_ANSWER}|{_QUESTION}|this|it) )?can not be (?:answered|found|determined) {_FROM}"
    rf"|(?:{_QUESTION} )?can not be answered"
    rf"|{_SOURCE} (?:do|does) not (?:say|(?:say|mention|specify|cover|answer|contain|provide|have"
    rf"|include|give) (?:{_ANSWER}|{_QUESTION}|this|that|it))"
    rf"|{_SOURCE} (?:do|does) not (?:contain|provide|have|include|give) (?:any )?information"
    r" (?:about|on|regarding)(?: (?!but |however |so )\w+){1,12}"
    rf"|(?:there is )?(?:no|not enough|insufficient) {_ANSWER}"
    rf"(?: (?:is )?(?:found|available|provided|given))?(?: {_FROM})?"
    rf"|i (?:do not know|(?:do not have|(?:can|could) not find) {_ANSWER}"
    rf"|can not answer(?: (?:{_QUESTION}|this|that))?)(?: {_FROM})?"
    r"|unanswerable|not answerable)"
)
_LONGEST = 200


def _declines(reference: str) -> bool:
    text = reference.casefold().replace("\u2019", "'").strip()
    if len(text) > _LONGEST or re.search(r"[.;:]\s+\w", text):
        return False
    text = re.sub("can't|cannot", "can not", text).replace("n't", " not")
    return bool(_DECLINES.fullmatch(" ".join(re.findall(r"\w+", text))))


def all_decline(references: Sequence[str]) -> bool:
    return bool(references) and all(map(_declines, references))
