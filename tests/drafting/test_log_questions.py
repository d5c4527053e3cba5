"""How a log is read, and how its questions are counted and chosen."""

import json

import pytest

from pytest_ragquartet.drafting.logs.choosing import choose
from pytest_ragquartet.drafting.logs.grouping import group_questions
from pytest_ragquartet.drafting.logs.reading import Asked, Log
from pytest_ragquartet.errors import SetupError

FIRST, ANSWER, SECOND = "Do you sell tyres?", "Yes, we do.", "How much are they?"
TURNS = ({"role": "user", "content": FIRST}, {"role": "assistant", "content": ANSWER})
CHAT = [{"role": "system", "content": "Be brief."}, *TURNS, {"role": "user", "content": SECOND}]
SHARED = [{"from": who, "value": text} for who, text in [("human", FIRST), ("gpt", ANSWER)]]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def log(tmp_path):
    def log(name, text, **fields):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return Log(tmp_path / name, fields)

    return log


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", f"{FIRST}\n\n  {SECOND}"),
        ("a.log", f"2026-03-01T10:00:01Z {FIRST}\n[2026-03-01 10:02] INFO: {SECOND}\n"),
        ("a.txt", f"User: {FIRST}\nBot: {ANSWER}\nUser: {SECOND}\n"),
        ("a.csv", f'time,User Query,Answer\n1,{FIRST},"{ANSWER}"\n2,,\n3,{SECOND},No\n'),
        ("a.csv", f"time,message\n1,{FIRST}\n2,{SECOND}\n"),
        ("a.json", json.dumps([FIRST, SECOND])),
        ("a.json", json.dumps({"logs": [{"query": FIRST}, {"query": SECOND}]})),
        ("a.log", lines({"inputs": {"question": FIRST}}, {"prompt": "Long", "query": SECOND})),
        ("a.jsonl", lines({"message": "started"}, {"message": "ok", "q": FIRST}, {"q": SECOND})),
    ],
)
def test_questions_are_read(log, name, text):
    assert list(log(name, text)) == [Asked(FIRST), Asked(SECOND)]


@pytest.mark.parametrize(
    "text",
    [
        lines({"messages": CHAT}),
        lines({"messages": CHAT[:2]}, {"messages": CHAT}),
        lines({"request": {"model": "m", "messages": CHAT}}),
        lines({"conversations": [*SHARED, {"from": "human", "value": SECOND}]}),
        lines(*({"session_id": 7, **turn} for turn in CHAT)),
        lines({"chat_id": 7, "query": FIRST, "response": ANSWER}, {"chat_id": 7, "query": SECOND}),
        lines({"question": FIRST}, {"question": SECOND, "chat_history": [[FIRST, ANSWER]]}),
    ],
)
def test_a_conversation_keeps_its_history_and_counts_each_question_once(log, text):
    assert list(log("a.jsonl", text)) == [Asked(FIRST), Asked(SECOND, TURNS)]


def test_only_an_answer_that_is_named_as_right_is_a_reference(log):
    rows = lines({"q": FIRST, "answer": "No."}, {"q": SECOND, "expected_answer": "20 euros."})
    assert [asked.reference for asked in log("a.jsonl", rows)] == [None, "20 euros."]


def test_the_setting_names_a_column(log):
    rows = lines({"query": "SELECT 1", "event": {"said": FIRST}})
    assert list(log("a.jsonl", rows, question="event.said")) == [Asked(FIRST)]


def test_a_broken_line_is_passed_over(log):
    broken = log("a.jsonl", lines({"query": FIRST}) + '{"query": "cut o')
    assert list(broken) == [Asked(FIRST)]
    assert [fault.line for fault in broken.faults] == [2]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "\n", "a.txt: this log has no questions"),
        ("a.csv", "time,said\n1,Why?\n", "Its columns are: time, said. Name their column"),
        ("a.jsonl", "Why?\n", "a.jsonl:1: not valid JSON"),
        ("a.txt", "Why?\n\0", "a.txt:2: this is not UTF-8"),
    ],
)
def test_a_bad_log_is_an_error_that_names_the_place(log, name, text, message):
    with pytest.raises(SetupError, match=message):
        list(log(name, text))


def grouped(*questions):
    return group_questions(Asked(each) if isinstance(each, str) else each for each in questions)


def test_small_talk_is_dropped():
    talk = ["Hi there!", "ok, thanks a lot", "Are you a bot?", "👍", "That's helpful", "你好"]
    questions = ["Hi, what is a bot?", "test rides", "How does it work?", "warranty", "error 404"]
    found = grouped(*talk, *questions, "word " * 300)
    assert [group.usual.question for group in found.groups] == questions
    assert (found.small_talk, found.too_long) == (len(talk), 1)


def test_near_duplicates_are_one_question_in_its_most_frequent_wording():
    usual = "How do I reset my password?"
    others = ["hi, how can i reset my password, thanks", "How to reset passwords", "password reset"]
    [group] = grouped(*others, usual, usual).groups
    assert (group.usual.question, group.times) == (usual, 5)


@pytest.mark.parametrize(
    "pair",
    [
        ("Can I return it after 30 days?", "Can I return it after 60 days?"),
        ("Can I return it after two days?", "Can I return it after ten days?"),
        ("Is 1.5 supported?", "Is 15 supported?"),
        ("Why can I log in?", "Why can't I log in?"),
        ("What is covered?", "What is not covered?"),
        ("Ride with a helmet?", "Ride without a helmet?"),
        ("When do you ship?", "Where do you ship?"),
        ("Convert PDF to Word", "Convert Word to PDF"),
        ("Is C# supported?", "Is C supported?"),
        ("Is plan A free?", "Is the plan free?"),
        ("可以退货吗", "不可以退货吗"),
        (Asked(SECOND, TURNS), Asked(SECOND, ({"role": "user", "content": "Any bells?"},))),
    ],
)
def test_another_meaning_is_no_duplicate(pair):
    assert len(grouped(*pair).groups) == 2


def test_a_question_that_stands_alone_is_the_same_in_any_conversation():
    [group] = grouped(Asked("Is shipping free?", TURNS), "Is shipping free?").groups
    assert (group.usual, group.times) == (Asked("Is shipping free?"), 2)


def test_the_choice_spreads_over_topics_and_puts_frequent_questions_first():
    returns = [f"Can I return a bike after {days} days?" for days in range(10, 30)]
    log = [*returns * 3, *["Is shipping free?"] * 2, *["Where is the shop?"] * 9, "qwe rty"]
    chosen = choose(grouped(*log, "warranty").groups, 4, {"warranti"}, seed=0)
    assert [group.times for group in chosen] == [9, 3, 2, 1]
    assert chosen[-1].usual.question == "warranty"


def test_the_seed_decides_between_equals():
    groups = grouped(*(f"error {number}" for number in range(50))).groups
    assert choose(groups, 5, (), seed=1) == choose(groups, 5, (), seed=1)
    assert choose(groups, 5, (), seed=1) != choose(groups, 5, (), seed=2)
