"""Rules with which a schema-driven stub server gives healthy, valid replies to our prompts.

The stub builds an instance of the request's schema and passes it to `adjust`. The replies say
nothing about the answers: they are for timing and for testing the transport.
"""

import re
from typing import Any


def blocks(prompt: str, kind: str) -> list[str]:
    """The texts of the prompt's blocks of one kind, such as "passage"."""
    marker = re.search(r"Only tags that end in -(\w+) are real", prompt)
    if marker is None:
        return []
    pattern = rf"<({kind}\d*-{marker[1]})>\n(.*?)\n</\1>"
    return [text for _, text in re.findall(pattern, prompt, re.DOTALL)]


def adjust(value: Any, prompt: str) -> Any:
    """Give each claim one verdict, with a quote that really is in the first passage."""
    if not isinstance(value, dict) or not (passages := blocks(prompt, "passage")):
        return value
    quote = " ".join(passages[0].split()[:8])
    ruling = {
        "passage": 1,
        "quote": quote,
        "explanation": "A stub's reply.",
        "verdict": "supported",
    }
    if reference := blocks(prompt, "reference"):
        useful = {"explanation": ruling["explanation"], "useful": True}
        return {
            "reference_declines": False,
            "claims": [{"text": reference[0], **ruling}],
            "passages": [{"passage": n, **useful} for n in range(1, len(passages) + 1)],
        }
    numbers = range(1, len(blocks(prompt, "claim")) + 1)
    return {"verdicts": [], "stated": [{"claim": n, "passage": 1, "quote": quote} for n in numbers]}
