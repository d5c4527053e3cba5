"""Search, then answer. Environment variables choose how."""

import os

from helpdesk.generators import GENERATORS
from helpdesk.pages import Page, load_pages
from helpdesk.search import Index


class Assistant:
    def __init__(self) -> None:
        self.index = Index(load_pages(), titles_only=os.getenv("HELPDESK_SEARCH") == "titles")
        self.generate = GENERATORS[os.getenv("HELPDESK_GENERATOR", "extractive")]

    def ask(self, question: str) -> tuple[str, list[Page]]:
        pages = self.index.search(question)
        return self.generate(question, pages), pages
