"""`ragquartet draft` on documents alone. The LLM here follows rules, and is no model."""

import json
import re
from collections import Counter

import drafting as benchmark
import pytest
from judge_server import api_error, message
from project import assert_refused
from stub_rules import blocks

ANIMALS = "ant bat cat dog eel fox gnu hen ibis jay kiwi lark mole newt owl pig".split()  # noqa: SIM905
TOPICS = ("feeding", "housing", "washing")
# It retrieves a row's documents in small chunks, which cut sentences anywhere.
PIPELINE = """
from pathlib import Path
import pytest

def ask(question, history, case):
    words = [w for name in case.metadata["drafted_from"] for w in Path("kb", name).read_text().split()]
    chunks = [" ".join(words[at : at + 17]) for at in range(0, len(words), 17)]
    return {"answer": case.reference or "Sorry, no.", "contexts": chunks}

rag_pipeline = pytest.fixture(lambda: ask)
"""  # noqa: E501


def fact(animal, topic):
    return f"The {animal} gets its {topic} from the keeper on duty every 3 days."


def page(animal):
    return "".join(
        f"## {topic}\n\n{fact(animal, topic)} Visitors may watch the {animal} then.\n\n"
        for topic in TOPICS
    )


def entry(number, kind, passages):
    found = [re.search(r"The (\w+) gets its (\w+) .*?days\.", text) for text in passages]
    animal, topic = found[0].groups()
    is_follow_up, has_answer = kind == "follow_up", kind != "unanswerable"
    return {
        "item": number,
        "usable": True,
        "quotes": [each[0] for each in found] if has_answer else [],
        "earlier_question": f"Do you have a {animal}?" if is_follow_up else "",
        "earlier_answer": "Yes." if is_follow_up else "",
        "question": f"{animal} {topic}: {'how often' if has_answer else 'what price'}?",
        "reference": "Every 3 days." if has_answer else "",
    }


class Llm:
    """`change` may alter each entry, and `fails` picks the prompts that get no valid reply."""

    def __init__(self, judge):
        self.change, self.fails, self.answered = lambda entry: {}, lambda prompt: False, False
        judge.tamper = self.reply

    def reply(self, value, prompt):
        if self.fails(prompt):
            return "No JSON."
        entries = [
            entry(number, *kind, blocks(prompt, f"item{number}_passage"))
            for number in (1, 2, 3)
            if (kind := blocks(prompt, f"item{number}_kind"))
        ]
        if not entries:
            return {"explanation": "By rule.", "answered": self.answered}
        return {"entries": [each | self.change(each) for each in entries]}


@pytest.fixture
def llm(project, judge):
    project.settings('docs = "kb"')
    for animal in ANIMALS:
        project.write(f"kb/{animal}.md", page(animal))
    return Llm(judge)


@pytest.fixture
def draft(project, ragquartet):
    def run(*more, out="golden.jsonl"):
        result = ragquartet("draft", "-o", out, *more)
        path = project.path / out
        lines = path.read_text("utf-8").splitlines() if path.is_file() else []
        result.rows = [json.loads(line) for line in lines if line.startswith("{")]
        return result

    return run


def test_the_rows_load_and_their_quotes_are_found_in_chunks(llm, draft, project, ragquartet, judge):
    result = draft("--rows=16")
    assert (result.ret, len(result.rows), len(judge.requests)) == (0, 16, 8)
    assert Counter(tag for row in result.rows for tag in row["tags"]) == {
        **dict.fromkeys(["drafted", "model-written"], 16),
        **dict.fromkeys(["two-passages", "follow-up", "unanswerable"], 2),
    }
    assert len({row["drafted_from"][0] for row in result.rows}) == 16
    result.stdout.fnmatch_lines(
        [
            "Wrote 16 rows to golden.jsonl, from 16 documents",
            'A "history" is in 2*',
            "*pytest --rag",
        ]
    )
    check = ragquartet("check", "golden.jsonl")
    assert (check.ret, check.outlines[1]) == (0, "  labels: evidence 14, unanswerable 2")
    project.write("conftest.py", PIPELINE)
    project.settings('docs = "kb"\nmetrics = ["context_recall"]')
    assert project.gate("-Werror", "--strict-markers").ret == 0
    assert project.mean("context_recall") == (1, 14)


def test_it_is_seeded_and_cached_and_pruning_keeps_the_replies(llm, draft, project, judge):
    first = draft("--rows=6", out="a.jsonl").rows
    project.golden({"question": "Why?", "drafted_from": ["ant.md"], "reference": "Because."})
    project.write("conftest.py", PIPELINE)
    reply, judge.tamper = judge.tamper, lambda value, prompt: value
    project.gate("--rag-prune")
    judge.tamper = reply
    assert draft("--rows=6", "--cache=replay", out="b.jsonl").rows == first
    judge.requests.clear()
    assert (draft("--rows=9", out="c.jsonl").rows[:6], len(judge.requests)) == (first, 2)
    assert draft("--rows=6", "--seed=1", out="d.jsonl").rows != first


def test_adding_keeps_the_bytes_and_prefers_documents_with_no_row(llm, draft, project):
    rows = [{"id": n, "question": f"{a}?", "relevant_ids": [a]} for n, a in enumerate(ANIMALS[:6])]
    project.golden(*rows, name="other.jsonl")
    project.settings('docs = "kb"', golden=["other.jsonl", "golden.jsonl"])
    rows = [{"question": f"{a}?", "evidence": [fact(a, "feeding")]} for a in ANIMALS[6:13]]
    before = b"\xef\xbb\xbf" + "\r\n".join(json.dumps(row, indent=None) for row in rows).encode()
    (project.path / "golden.jsonl").write_bytes(before)
    result = draft("--rows=3")
    assert (project.path / "golden.jsonl").read_bytes().startswith(before + b"\r\n{")
    assert {row["drafted_from"][0] for row in result.rows[-3:]} == {"newt.md", "owl.md", "pig.md"}
    result.stdout.fnmatch_lines(["Added 3 rows to the 7 in golden.jsonl*"])


def test_no_question_or_id_is_repeated(llm, draft, project):
    [row] = draft("--rows=1", out="a.jsonl").rows
    project.golden({"id": row["id"], "question": "Another?"})
    assert draft("--rows=1").rows[1]["id"] == f"{row['id']}-2"
    project.golden({"question": row["question"].upper()})
    draft("--rows=1").stdout.fnmatch_lines(["  left out 1: another row has the same question"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"usable": False}, "the model found nothing to ask*"),
        ({"quotes": ["the keeper on duty every 4 days"]}, "the quote is not in the documents"),
        ({"quotes": ["from the keeper ... every 3 days"]}, "the quote is not in the documents"),
        ({"quotes": ["keeper"]}, "the quote is too short*"),
        ({"quotes": []}, "the model gave no quote*"),
        ({"question": "What comes from the keeper on duty every 3 days?"}, "the question copies*"),
        ({"question": "What does the passage say?"}, "the question speaks of the passage*"),
        ({"question": "file://pyproject.toml"}, "*read as a link*"),
        ({"reference": "I don't know."}, "the reference gives no answer"),
        ({"earlier_question": "Hello?"}, "the follow-up lacks*"),
    ],
)
def test_a_weak_row_is_left_out_and_replaced(llm, draft, judge, change, reason):
    changes = [change]
    llm.change = lambda entry: changes.pop() if entry["item"] == 1 and changes else {}
    result = draft("--rows=3")
    assert (result.ret, len(result.rows), len(judge.requests)) == (0, 3, 2)
    result.stdout.fnmatch_lines([f"  left out 1: {reason}"])


def test_there_are_never_more_requests_than_rows_wanted(llm, draft, judge):
    llm.change = lambda entry: {"usable": False}
    result = draft("--rows=7")
    assert (result.ret, result.rows) == (1, [])
    assert 3 < len(judge.requests) <= 7


def test_an_unanswerable_question_is_checked_against_all_documents(llm, draft, project, judge):
    project.write("kb/prices.md", "Tickets cost 9 euros.")
    llm.change = lambda entry: {} if entry["quotes"] else {"question": "What do tickets cost?"}
    llm.answered = True
    result = draft("--rows=8")
    assert [row.get("answerable") for row in result.rows] == [None] * 8
    assert "Tickets cost 9 euros." in judge.prompts[-1]
    result.stdout.fnmatch_lines(["  left out 1: a passage answers a question*"])


def test_an_unanswerable_row_whose_check_failed_says_so(llm, draft):
    llm.fails = lambda prompt: bool(blocks(prompt, "question"))
    [row] = [row for row in draft("--rows=8").rows if "answerable" in row]
    assert (row["tags"][-1], "no reply" in row["note"]) == ("not-checked", True)


def test_one_bad_reply_costs_no_other_row(llm, draft):
    llm.fails = lambda prompt: "two_passages" in prompt and "follow_up" not in prompt
    result = draft("--rows=6")
    assert (result.ret, len(result.rows)) == (0, 6)
    result.stdout.fnmatch_lines(["  1 request got no usable reply*"])


def test_the_rows_that_the_budget_paid_for_are_written(llm, draft, judge):
    def at_one_cent(value, prompt):
        raw = message(llm.reply(value, prompt))
        raw.body["usage"]["output_tokens"] = 2000
        return raw

    judge.tamper = at_one_cent
    result = draft("--rows=30", "--budget=0.05")
    assert (result.ret, 0 < len(result.rows) < 30) == (1, True)
    result.stderr.fnmatch_lines(
        ["*The budget of $0.05 does not*", "*--budget*", f"*--rows {30 - len(result.rows)}."]
    )


def test_a_dry_run_sends_and_writes_nothing(llm, draft, project, judge):
    result = draft("--dry-run")
    result.stdout.fnmatch_lines(["judge *: 10 misses, 0 cache hits; estimated cost $0.0*"])
    assert (result.ret, judge.requests) == (0, [])
    assert not (project.path / "golden.jsonl").exists()


def test_boilerplate_is_not_sent(llm, draft, project, judge):
    words = "These twelve or more words would be enough for a question on any other page."
    footer = "\n## More\nWrite to our friendly team at any time of the day or night, all year."
    pages = {
        "LICENSE.txt": words,
        "index.md": f"# Table of contents\n{words} Really.",
        "legal.md": f"Permission is hereby\ngranted, free of charge. {words}",
        "links.md": "".join(f"- [All about the {a} here]({a}.md)\n" for a in ANIMALS),
        "menu.txt": "\n".join(ANIMALS),
        **{f"{animal}.md": page(animal) + footer for animal in ANIMALS[:3]},
    }
    for name, text in pages.items():
        project.write(f"small/{name}", text)
    result = draft("--docs=small")
    assert len(result.rows) == 9
    result.stdout.fnmatch_lines(["  8 passages not used*", "*no more unused passages*"])


FAQ = """
# Help

## 1. How long do **returns** take?

Yes, they are quick. We pay you back [within 30 days](terms.md) of delivery. Keep the receipt.

Other words.

## How does it work?

A question like this means nothing without its page.

## Can I pay in cash?

```sh
# Is this code a question?
Q: Or this? It is not one at all.
```

## What should I ask the seller?

- How old is the bike that you sell?

## Others

**Do you ship abroad?** We ship to every country in Europe.

Q: My frame broke after a year, and I lost
   the receipt. Is it covered?

A: Frames have a warranty of five years.

- **Q:** Do you sell helmets? **A:** Helmets are sold in the shop only.

<details><summary>Are test rides free?</summary>

A test ride costs nothing on weekdays.
</details>
"""
PLAIN = "".join(
    f"{n}. Do you keep any {a}?\n\nWe keep two of the {a} kind.\n\n"
    for n, a in enumerate(ANIMALS[:3])
)


def test_with_no_llm_the_documents_own_questions_are_used(project, draft, ragquartet, judge):
    project.write("kb/faq.md", FAQ)
    project.write("kb/plain.txt", PLAIN)
    project.write("kb/index.txt", "Do you ship abroad?\n\nAll our other pages\n\n" * 3)
    project.write("kb/essay.txt", "Who would not love a bike?\n\nThis is rhetoric and no FAQ.")
    project.write("kb/zh.md", "## 退货需要多久\uff1f\n\n退货需要三十天。请保留收据。")
    result = draft("--docs=kb", "--judge=local")
    assert {row["question"]: row["evidence"][0] for row in result.rows} == {
        "How long do returns take?": (
            "Yes, they are quick. We pay you back [within 30 days](terms.md) of delivery."
        ),
        "Do you ship abroad?": "We ship to every country in Europe.",
        "My frame broke after a year, and I lost the receipt. Is it covered?": (
            "Frames have a warranty of five years."
        ),
        "Do you sell helmets?": "Helmets are sold in the shop only.",
        "Are test rides free?": "A test ride costs nothing on weekdays.",
        "退货需要多久\uff1f": "退货需要三十天。请保留收据。",
        **{f"Do you keep any {a}?": f"We keep two of the {a} kind." for a in ANIMALS[:3]},
    }
    assert {tuple(row["tags"]) for row in result.rows} == {("drafted", "from-docs")}
    assert not any("](" in row["reference"] for row in result.rows)
    result.stdout.fnmatch_lines(["An LLM would write*", "  left out 1: *does not name its subject"])
    assert (ragquartet("check", "golden.jsonl").ret, judge.requests) == (0, [])


def test_a_question_with_two_answers_is_left_out(project, draft):
    for name, days in {"bikes": 30, "parts": 14}.items():
        project.write(f"kb/{name}.md", f"## How long is delivery?\nIt takes {days} days at most.")
    result = draft("--docs=kb", "--judge=local")
    result.stdout.fnmatch_lines(["It found no new FAQ*", "  left out 2: *in several ways"])
    assert (result.ret, (project.path / "golden.jsonl").exists()) == (1, False)


def test_only_a_missing_key_of_the_default_judge_means_no_llm(project, draft, judge, monkeypatch):
    project.write("kb/faq.md", FAQ)
    judge.always(api_error(401))
    assert draft("--docs=kb").ret == 1
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    named = draft("--docs=kb", "--judge=claude-haiku-4-5")
    assert (named.ret, named.rows) == (1, [])
    named.stderr.fnmatch_lines(["*There is no Anthropic key*", "*--judge=local*"])
    result = draft("--docs=kb")
    assert (result.ret, len(result.rows)) == (0, 5)
    result.stdout.fnmatch_lines(["There is no key for claude-haiku-4-5*"])


@pytest.mark.parametrize(
    ("table", "arguments", "said"),
    [
        ("", "-o a.jsonl", '*--docs PATH, or in the "docs" setting*'),
        ("", "-o a.jsonl --docs nowhere", "*nowhere, which does not exist*"),
        ("", "-o a.jsonl --docs empty", "*empty has no text*"),
        ("", "-o a.csv --docs kb", "*name a .jsonl file*"),
        ("", "-o theirs.jsonl --docs kb", "*other columns*ragquartet convert*"),
        ("", "-o broken.jsonl --docs kb", "*broken.jsonl:1*"),
        ("", "-o theirs.jsonl/a.jsonl --docs kb", "*cannot be written*"),
        ('fields.evidence = "none"', "-o a.jsonl --docs kb", '*"fields" setting*'),
    ],
)
def test_bad_input_is_refused_before_any_request(
    llm, project, ragquartet, judge, table, arguments, said
):
    project.settings(table)
    project.write("empty/a.md", " ")
    project.write("broken.jsonl", "{")
    project.golden({"input": "Why?"}, name="theirs.jsonl")
    assert_refused(ragquartet("draft", *arguments.split()), said)
    assert judge.requests == []


def test_the_benchmark_counts_what_its_readers_reply(llm, project, monkeypatch, capsys):
    pages = ({"id": animal, "text": fact(animal, "feeding")} for animal in ANIMALS)
    project.golden(*pages, name="zoo/corpus.jsonl")
    people = [{"question": word, "relevant_ids": ["ant"]} for word in ("ant", "insect")]
    project.golden(*people, name="zoo/questions.jsonl")
    monkeypatch.setattr("sys.argv", ["drafting.py", "out", "zoo", "--rows=8"])
    replies = {
        "write": lambda prompt: llm.reply(None, prompt),
        "answer": lambda prompt: {"answer": "Often.", "answerable": "<history" not in prompt},
        "compare": lambda prompt: {"explanation": "By rule.", "level": "same"},
    }
    for turn in range(4):
        benchmark.main()
        for file in project.path.glob("out/*/requests-1.txt"):
            step, requests = file.parent.name, file.read_text().split("===== REQUEST ")[1:]
            lines = ({"id": each[:10], "reply": replies[step](each)} for each in requests)
            project.golden(*lines, name=f"out/{step}/replies-{turn}.jsonl")
    printed = capsys.readouterr().out
    assert "at 1, first questions: drafted 0.92 (6 rows), people 0.50 (2)" in printed
    assert printed.endswith("quotes: 6 of 7\nand the answer agrees with the reference: 6 of 7\n")
