"""Which words become the quote of a question that the documents hold."""

import pytest

from pytest_ragquartet.drafting.faq import add_own_questions
from pytest_ragquartet.drafting.proposal import Proposal
from pytest_ragquartet.engine.stale_labels.corpus import Corpus

ASK, SAY = "Do you sell helmets?", "We sell helmets in all our shops."
MENU = ("How do I order a bike?", "Can I cancel an order?", ASK)


@pytest.fixture
def quotes(tmp_path):
    def quotes(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        corpus = Corpus(tmp_path / name)
        proposal = Proposal(9, corpus)
        add_own_questions(proposal, corpus.documents.pages, seed=0)
        return {row.question: row.evidence[0] for row in proposal.rows}

    return quotes


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.mdx", f"---\n# note\ntitle: {ASK}\n---\nimport A from 'a';\n\n{SAY}"),
        ("a.md", f'+++\ntitle = "{ASK}"\n+++\n{SAY}'),
        ("a.mdx", f"## {ASK} {{/* #id */}}\n\n{{/* Ask the legal team first. */}}\n\n{SAY}"),
        ("a.md", f"## {ASK}\n{SAY}\n<!--\n## Is the staff price on?\nIt is half.\n-->\nSee more."),
        ("a.mdx", f'## {ASK}\n<Callout type="a">\n{SAY}\n</Callout>\n\nSee our other pages.'),
        ("a.mdx", f'<Accordion title="{ASK}">\n{SAY}\n</Accordion>'),
        ("a.md", f'??? question "{ASK}"\n\n    {SAY}'),
        ("a.md", f"## {ASK} \U0001f6b2\n\nLast updated on 3 March by Ann\n\n{SAY}"),
        ("a.md", f"## Do you sell&nbsp;helmets?\n\n{SAY}"),
        ("a.html", f"<h1>{ASK}</h1><nav>Go to the next page.</nav><p>{SAY}"),
        ("a.html", f"<h1>{ASK}</h1>{SAY}<footer><h2>Want our newsletter?</h2>Sign up for it here."),
        ("a.txt", "\n\n".join([*MENU, "Terms of our sale", f"{ASK}\u00b6", SAY])),
        ("a.jsonl", f'{{"title": "{ASK}", "text": "{SAY}"}}'),
    ],
)
def test_the_answer_is_quoted_and_nothing_around_it(quotes, name, text):
    assert quotes(name, text) == {ASK: SAY}


@pytest.mark.parametrize(
    "answer",
    [
        "Die Lieferung dauert in der Regel ca. 3 bis 5 Werktage.",
        "Die neue Saison beginnt immer am 1. Mai jedes Jahres.",
        "Wir liefern auch sehr schwere Ware, z. B. Lastenräder bzw. Tandems.",
        "Bring these things to the shop:\n\n- the bike\n- the receipt",
    ],
)
def test_a_quote_does_not_stop_before_the_answer(quotes, answer):
    assert quotes("a.md", f"## {ASK}\n\n{answer}\n\nMore.") == {ASK: " ".join(answer.split())}


@pytest.mark.parametrize(
    "text",
    [
        f"## {ASK}\n\n| Size |\n|---|\n| S |\n\nWrite to us if you need more.",
        f"## {ASK}\n\nRun this command:\n```sh\nbuy\n```\nThen start your phone again.",
        "## Noch Fragen?\n\nSchreiben Sie uns gern eine Nachricht.",
        "## 还有其他问题吗\uff1f\n\n请随时给我们的客服团队写信。",
    ],
)
def test_no_row_is_better_than_a_wrong_one(quotes, text):
    assert quotes("a.md", text) == {}
