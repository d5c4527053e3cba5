"""The marks on an answer, and its diff from the baseline, in a real browser."""

from dataclasses import replace

from project import GOOD, row
from stub_rules import blocks

from pytest_ragquartet.tasks import ReadAnswer

PRICES = "Express shipping costs:\n- 19 euros\n- 45 euros"
LOW, HIGH = "Express shipping costs 19 euros.", "Express shipping costs 45 euros."
BOLD = "**Express shipping costs 19 euros.** Students get a **20%** discount."
STUDENTS = "Students get a 20% discount."
ROADSTER = "The Roadster weighs 12 kg. It costs 899 euros."
WEIGHT, PRICE = "The Roadster weighs 12 kg.", "The Roadster costs 899 euros."
# An answer, its supported claims, its unsupported claim, the words that the judge names for that
# claim, and the answer with the right marks.
MARKS = {
    "list": (PRICES, [LOW], HIGH, "45 euros", "Express shipping costs:\n- 19 euros\n- «45 euros»"),
    "list, no span": (PRICES, [LOW], HIGH, "", "Express shipping costs:\n- 19 euros\n- «45 euros»"),
    "list, all of it": (
        PRICES,
        [LOW],
        HIGH,
        PRICES,
        "Express shipping costs:\n- 19 euros\n- «45 euros»",
    ),
    "lead-in": (
        "Express shipping is:\n- free",
        [],
        "Express shipping costs nothing.",
        "",
        "Express shipping is:\n- free",
    ),
    "bold": (
        BOLD,
        [LOW],
        STUDENTS,
        "a **20%** discount",
        "**Express shipping costs 19 euros.** Students get «a **20%** discount».",
    ),
    "bold, a span without the stars": (
        BOLD,
        [LOW],
        STUDENTS,
        STUDENTS,
        "**Express shipping costs 19 euros.** «Students get a **20%** discount.»",
    ),
    "reworded": (ROADSTER, [WEIGHT], PRICE, "costs 899 euros", f"{WEIGHT} It «costs 899 euros»."),
    "reworded, no span": (ROADSTER, [WEIGHT], PRICE, "", f"{WEIGHT} «It costs 899 euros.»"),
    "one word in common": (
        "Shipping costs 5 euros. Parking is free.",
        ["Shipping is 5 euros."],
        "The car park costs nothing.",
        "",
        "Shipping costs 5 euros. Parking is free.",
    ),
    "terse": ("29 euros.", [], "A helmet costs 29 euros.", "29 euros", "«29 euros»."),
    "terse, no span": ("Yes.", [], "Helmets are sold.", "", "«Yes.»"),
    "twice": (
        "Parking is free. Tea is free.",
        ["Tea is free."],
        "Parking costs nothing.",
        "is free",
        "Parking «is free». Tea is free.",
    ),
    "twice, and in doubt": (
        "The Roadster is light. It costs 899 euros. The Tourer costs 899 euros.",
        ["The Tourer costs 899 euros."],
        PRICE,
        "899 euros",
        "The Roadster is light. It costs 899 euros. The Tourer costs 899 euros.",
    ),
    "in a longer number": (
        "A lock is 4.5 euros, a bell 5 euros and a pump 45 euros.",
        [],
        "A bell costs 5 euros.",
        "5 euros",
        "A lock is 4.5 euros, a bell «5 euros» and a pump 45 euros.",
    ),
    "reasoning": (
        "<think>Tea is free.</think> Tea is free.",
        [],
        "Tea is free.",
        "Tea is free.",
        "<think>Tea is free.</think> «Tea is free.»",
    ),
    "Chinese": (
        "运费免费。学生八折。",
        ["运费免费。"],
        "学生可以打八折。",
        "",
        "运费免费。«学生八折。»",
    ),
}
SHOWN = """(answer) => [...answer.childNodes].map(({nodeName, textContent: text}) => (
    {MARK: `«${text}»`, SUP: "", DEL: `[-${text}-]`, INS: `{+${text}+}`}[nodeName] ?? text
)).join("")"""


def open_row(page, id):
    page.click(f"#rows tr:has(small:text-is('{id}')) a")
    return page.locator("dialog")


def test_only_the_words_of_a_failed_claim_are_marked(project, judge, opened, monkeypatch):
    def with_given_claims(value, prompt):
        if "stance" in value:
            _, good, bad, _, _ = MARKS["".join(blocks(prompt, "question")).strip()]
            value["claims"] = [*good, bad]
        return value

    def with_span(task, reply):
        # Any judge may name any words, and not only those of its claim.
        _, good, _, span, _ = MARKS[task.question]
        return replace(parse(task, reply), spans=(*[""] * len(good), span))

    parse = ReadAnswer.parse
    monkeypatch.setattr(ReadAnswer, "parse", with_span)

    def case(name, answer, good, *_):
        contexts = [{"id": "returns", "text": " ".join([GOOD, *good])}]
        return row(name, question=name, gives={"answer": answer, "contexts": contexts})

    judge.tamper = with_given_claims
    project.golden(*(case(name, *fields) for name, fields in MARKS.items()))
    project.gate("--rag-report=report.html")
    page, shown = opened("#row=list"), {}
    for name in MARKS:
        shown[name] = page.locator("dialog .answer").evaluate(SHOWN)
        assert ("is not marked above" in page.inner_text("dialog")) == ("«" not in shown[name])
        page.locator("#next").evaluate("(button) => button.click()")
    assert shown == {name: fields[-1] for name, fields in MARKS.items()}


def test_a_diff_can_be_read(project, opened):
    long = " ".join(f"w{n}" for n in range(2500))
    answers = {
        "chinese": ("退货期限是三十天。", "退货期限是六十天。"),
        "prefix": (long, f"Thanks for asking us {long}"),
        "rewrite": (
            "You have a month to send the bike back.",
            "The shop takes the goods for long.",
        ),
        "list": ("We sell:\n- bells\n- locks", "We sell:\n- bells\n- pumps"),
    }
    project.settings('metrics = "context_recall"')
    project.adopt(*(row(id, answer=old) for id, (old, _) in answers.items()))
    project.golden(*(row(id, answer=new) for id, (_, new) in answers.items()))
    project.gate("--rag-report=report.html")
    page, shown = opened(), {}
    for id in answers:
        parts = open_row(page, id).locator("section:has-text('Since the baseline') .answer")
        shown[id] = [part.evaluate(SHOWN) for part in parts.all()]
        page.keyboard.press("Escape")
    assert shown == {
        "chinese": ["退货期限是[-三-]{+六+}十天。"],
        "prefix": [f"{{+Thanks for asking us+}} {' '.join(long.split()[:30])} ..."],
        "rewrite": list(answers["rewrite"]),
        "list": ["We sell:\n- bells\n- [-locks-] {+pumps+}"],
    }
