"""`ragquartet draft --logs`. The LLM here follows rules, and is no model."""

import json

import pytest
from stub_rules import blocks

from pytest_ragquartet.errors import BadReply
from pytest_ragquartet.tasks.find_quote import FindQuote, Quote

RETURNS, SHIPPING = "You can return a bike\nwithin 30 days.", "Shipping costs 19 euros."
PAGES = {
    "returns.md": f"# Returns\n\nKeep the receipt in a safe place. {RETURNS}\n",
    "shipping.md": f"# Shipping\n\nWe pack each bike in a strong box. {SHIPPING}\n",
}
RETURN, SHIP, KAYAK = (
    "When can I return a bike?",
    "What does shipping cost?",
    "Do you rent a kayak?",
)


def by_rule(value, prompt):
    [question] = blocks(prompt, "question")
    quote = RETURNS if "return" in question else SHIPPING if "shipping" in question else "?"
    numbers = [n for n, text in enumerate(blocks(prompt, "passage"), 1) if quote in text]
    return {
        "explanation": "By rule.",
        "passage": numbers[0] if numbers else 0,
        "quote": " ".join(quote.split()),
        "reference": "See the quote.",
    }


@pytest.fixture
def draft(project, judge, ragquartet):
    judge.tamper = by_rule
    for name, text in PAGES.items():
        project.write(f"kb/{name}", text)

    def draft(questions, *flags):
        rows = (each if isinstance(each, dict) else {"query": each} for each in questions)
        project.write("log.jsonl", "\n".join(map(json.dumps, rows)))
        result = ragquartet("draft", "--docs=kb", "--logs=log.jsonl", "-o", "new.jsonl", *flags)
        file = project.path / "new.jsonl"
        lines = file.read_text("utf-8").splitlines() if file.exists() else []
        return result, list(map(json.loads, lines))

    return draft


def test_a_log_becomes_rows_with_the_documents_own_words(draft, judge, ragquartet):
    result, rows = draft(["hello", KAYAK, SHIP, RETURN, RETURN.lower(), RETURN, SHIP])
    assert [(r["question"], r["times_asked"], r.get("evidence"), r["tags"][1:]) for r in rows] == [
        (RETURN, 3, [RETURNS], ["from-logs", "model-labelled"]),
        (SHIP, 2, [SHIPPING], ["from-logs", "model-labelled"]),
        (KAYAK, 1, None, ["from-logs", "unlabelled"]),
    ]
    assert [row.get("reference") for row in rows] == ["See the quote.", "See the quote.", None]
    assert rows[0]["drafted_from"] == ["returns.md"]
    assert (result.ret, len(judge.requests)) == (0, 3)
    result.stdout.fnmatch_lines(
        [
            "Logs can hold personal data and secrets*",
            "log.jsonl has 7 messages from users, and 3 new questions (1 small talk, 3 repeated).",
            "No passage clearly answers 1 of 3 rows*",
        ]
    )
    assert ragquartet("check", "new.jsonl").ret == 0


def test_only_chosen_rows_are_asked_about_and_a_second_run_adds_others(draft, judge):
    log = [RETURN, RETURN, SHIP]
    draft(log, "--rows=1")
    result, rows = draft(["hi, when can i return bikes", *log], "--rows=5")
    assert [row["question"] for row in rows] == [RETURN, SHIP]
    assert len(judge.requests) == 2
    result.stdout.fnmatch_lines(["*(3 in the set already)*"])


def test_a_dry_run_sends_and_writes_nothing(draft, judge):
    result, rows = draft([RETURN, SHIP, "xyzzy"], "--dry-run")
    assert (result.ret, rows, judge.requests) == (0, [], [])
    result.stdout.fnmatch_lines(["*2 misses*estimated cost*"])
    result.stdout.no_fnmatch_line("No passage*")


def test_with_no_key_it_names_the_embedded_judge_and_writes_nothing(draft, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    result, rows = draft([RETURN, "xyzzy"])
    assert (result.ret, rows) == (1, [])
    assert "--judge=local" in result.stderr.str()


def test_a_failed_request_is_an_error_and_no_unlabelled_row(draft, judge):
    judge.tamper = lambda value, prompt: "No JSON." if SHIP in prompt else by_rule(value, prompt)
    result, rows = draft([RETURN, SHIP])
    assert (result.ret, [row["question"] for row in rows]) == (1, [RETURN])


def test_a_key_is_hidden_from_the_judge_and_personal_data_is_tagged(draft, judge):
    key = "ghp_" + "a1" * 18
    chat = {"question": SHIP, "history": [f"My token is {key}", "Thanks."]}
    result, rows = draft([chat, f"I am ann@example.org. {RETURN}", KAYAK])
    assert key not in json.dumps([rows, judge.prompts])
    assert [row["question"] for row in rows if "personal-data" not in row["tags"]] == [KAYAK]
    result.stdout.fnmatch_lines(
        ["Earlier turns were kept in 1 row*", "2 rows may hold personal data*"]
    )


def test_a_log_of_small_talk_is_an_error(draft):
    result, _ = draft(["hi", "thanks"])
    assert result.ret == 4
    assert "log.jsonl: this log has only small talk" in result.stderr.str()


@pytest.mark.parametrize(
    ("passage", "quote"), [(1, "Shipping costs 20 euros."), (2, SHIPPING), (-1, SHIPPING), (1, " ")]
)
def test_a_quote_that_is_not_in_its_passage_gives_no_label(passage, quote):
    reply = {"passage": passage, "quote": quote, "reference": "20 euros."}
    assert FindQuote(SHIP, (SHIPPING,), ("",)).parse(reply) == Quote()


@pytest.mark.parametrize("quote", [Quote(1, 0, 5), Quote(-1, 0, 5), Quote(0, 0, 99), Quote(0)])
def test_no_judge_can_point_outside_the_passages(quote):
    with pytest.raises(BadReply):
        FindQuote(SHIP, (SHIPPING,), ("",)).accept(quote)


@pytest.mark.models
def test_the_embedded_judge_needs_no_key_and_labels_only_what_it_is_sure_of(
    draft, judge, project, monkeypatch
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    project.write("kb/codes.md", "Bike codes: " + "1,a;" * 350)
    follow_up, other = "And how much is it?", "Can I pay for it with bitcoin?"
    foreign = "Wie lange dauert das Shipping nach Österreich und was kostet es dann?"
    history = ["Do you offer shipping?", "Yes."]
    chats = [{"question": each, "history": history} for each in (follow_up, other)]
    result, rows = draft([RETURN, KAYAK, foreign, *chats], "--judge=local")
    assert {row["question"]: row.get("evidence") for row in rows} == {
        RETURN: [RETURNS],
        follow_up: [f"We pack each bike in a strong box. {SHIPPING}"],
        **dict.fromkeys((KAYAK, foreign, other)),
    }
    assert not any("reference" in row for row in rows)
    assert (result.ret, judge.requests) == (0, [])
    result.stdout.fnmatch_lines(["*3 of 5 rows*", "The judge could not read 1 of them:*English*"])
