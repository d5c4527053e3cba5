"""Ways to turn the pages that were found into an answer."""

import re

from helpdesk.pages import Page
from helpdesk.search import keywords

NO_ANSWER = "Sorry, the help pages don't cover that."
INSTRUCTIONS = f"""\
You are the help desk of a bike shop. Answer in one or two sentences, from the pages alone.
If they do not hold the answer, reply: {NO_ANSWER}"""


def fitting_sentences(question: str, pages: list[Page]) -> list[str]:
    """Those that share enough keywords with the question, the one that shares most first."""
    asked = keywords(question)
    sentences = [part for page in pages for part in re.split(r"(?<=\.) ", page.text)]
    shared = {sentence: len(asked & keywords(sentence)) for sentence in sentences}
    return sorted((each for each in shared if shared[each] >= 2), key=lambda each: -shared[each])


def extractive(question: str, pages: list[Page]) -> str:
    return next(iter(fitting_sentences(question, pages)), NO_ANSWER)


def careless(question: str, pages: list[Page]) -> str:
    """Quotes the second best sentence, which is true and is about something else."""
    return [NO_ANSWER, *fitting_sentences(question, pages)[:2]][-1]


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


GENERATORS = {"extractive": extractive, "careless": careless, "salesy": salesy, "claude": claude}
