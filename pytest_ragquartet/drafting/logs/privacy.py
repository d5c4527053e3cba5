"""Hides the keys that users paste into a chat, and notices some personal data."""

import re

from pytest_ragquartet.drafting.logs.reading import Asked
from pytest_ragquartet.redaction import HIDDEN, without_credentials

WARNING = (
    "Logs can hold personal data and secrets, and only some are noticed. The chosen questions and "
    "their earlier turns go to the judge and into the file. Read every row before you commit it."
)

_KEY = re.compile(
    r"\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abp]-|hf_|AKIA|AIza|eyJ)"
    r"(?=[\w.-]{0,200}\d)[\w.-]{15,}\w"
)
# An email address, a long number such as that of a phone or a card, or a password.
_PERSONAL = re.compile(
    r"\w@[\w-]+\.\w|\d(?:[ ()-]{0,2}\d){8}|\bmy (?:name|address|password|pin) is\b|password ?[:=]",
    re.IGNORECASE,
)


def _hidden(text: str) -> str:
    return _KEY.sub(HIDDEN, without_credentials(text))


def without_keys(asked: Asked) -> Asked:
    history = tuple({**turn, "content": _hidden(turn["content"])} for turn in asked.history)
    return Asked(_hidden(asked.question), history, asked.reference and _hidden(asked.reference))


def looks_personal(asked: Asked) -> bool:
    texts = [asked.question, asked.reference or "", *(turn["content"] for turn in asked.history)]
    return any(HIDDEN in text or _PERSONAL.search(text) for text in texts)
