"""Rules with which a schema-driven stub server gives healthy, valid replies to our prompts.

The stub builds an instance of the request's schema and passes it to `adjust`. The replies say
nothing about the answers: they are for timing and for testing the transport.
"""

import re
from collections.abc import Iterator
from typing import Any


def blocks(prompt: str, kind: str) -> list[str]:
    """The texts of the prompt's blocks of one kind, such as "passage"."""
    marker = re.search(r"Only tags that end in -(\w+) are real", prompt)
    if marker is None:
        return []
    pattern = rf"<({kind}\d*-{marker[1]})>\n(.*?)\n</\1>"
    return [text for _, text in re.findall(pattern, prompt, re.DOTALL)]


def drafted_rows(prompt: str) -> Iterator[dict[str, Any]]:
    for item in range(1, len(blocks(prompt, r"item\d_kind")) + 1):
        words = blocks(prompt, f"item{item}_passage")[0].rpartition("\n")[2].split()
        yield {
            "item": item,
            "usable": True,
            "quotes": [" ".join(words[:12])],
            "earlier_question": "What is this about?",
            "earlier_answer": "Several things.",
            "question": f"What is {' or '.join(reversed(words[:4]))}?",
            "reference": " ".join(words[:12]),
        }


def adjust(value: Any, prompt: str) -> Any:
    """Give each claim one verdict, with a quote that really is in the first passage."""
    if criteria := blocks(prompt, "criterion"):
        met = {"explanation": "A stub's reply.", "verdict": "met"}
        return {"verdicts": [{"criterion": n, **met} for n in range(1, len(criteria) + 1)]}
    if blocks(prompt, "item1_kind"):
        return {"entries": list(drafted_rows(prompt))}
    if isinstance(value, dict) and "answered" in value:
        return value | {"answered": False}
    if not isinstance(value, dict) or not (passages := blocks(prompt, "passage")):
        return value
    quote = " ".join(passages[0].split()[:8])
    ruling = {
        "passage": 1,
        "quote": quote,
        "explanation": "A stub's reply.",
        "verdict": "supported",
    }
    if "quote" in value:
        return {
            "explanation": ruling["explanation"],
            "passage": 1,
            "quote": quote,
            "reference": quote,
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
