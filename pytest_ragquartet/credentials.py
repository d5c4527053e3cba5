"""Keeps the judge's key out of a pipeline's errors: the two often share it."""

import os
import re

_NAME = re.compile(r"(ANTHROPIC|OPENAI|AWS)_\w*(KEY|TOKEN)(_BEDROCK)?")
# Hiding anything shorter would only garble the message.
_SHORTEST = 8


def without_credentials(text: str) -> str:
    for name, value in os.environ.items():
        if _NAME.fullmatch(name) and len(secret := value.strip()) >= _SHORTEST:
            text = text.replace(secret, "[key]")
    return text
