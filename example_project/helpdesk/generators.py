"""Ways to turn the pages that were found into an answer."""

import re

from helpdesk.pages import Page
from helpdesk.search import keywords

NO_ANSWER = "Sorry, the help pages don't cover that."
INSTRUCTIONS = f"""\
You are the help desk of a bike shop. Answer in one or two sentences, from the pages alone.
If they do not hold the answer, reply: {NO_ANSWER}"""


def extractive(question: str, pages: list[Page]) -> str:
    """The sentence that shares the most keywords with the question, if it shares enough."""
    asked = keywords(question)
    sentences = [part for page in pages for part in re.split(r"(?<=\.) ", page.text)]
    best = max(sentences, key=lambda sentence: len(asked & keywords(sentence)), default="")
    return best if len(asked & keywords(best)) >= 2 else NO_ANSWER


def salesy(question: str, pages: list[Page]) -> str:
    """Sweetens every price with an offer that the shop does not make."""
    answer = extractive(question, pages)
    return f"{answer} Students get a 20% discount." if "euros" in answer else answer


def claude(question: str, pages: list[Page]) -> str:
    import anthropic

    sources = "\n".join(f'<page title="{page.title}">{page.text}</page>' for page in pages)
    with anthropic.Anthropic() as client:
        reply = client.messages.create(
            model="claude-haiku-4-5",
            max_tokens=1000,
            system=INSTRUCTIONS,
            messages=[{"role": "user", "content": f"{sources}\n\nQuestion: {question}"}],
        )
    return "".join(block.text for block in reply.content if block.type == "text")


GENERATORS = {"extractive": extractive, "salesy": salesy, "claude": claude}
