"""Other tools' names and shapes."""

import pytest
from golden_samples import FORMATS, written

Q, A, SAID = "How long do I have?", "30 days.", "A month."
GOLD, GOT = ["Returns take 30 days.", "Keep the receipt."], ["Shipping is free."]
PAIR = {"question": Q, "reference": A}
LABELLED = {**PAIR, "evidence": GOLD}
RUN = {**PAIR, "answer": SAID, "contexts": GOT}
BY_ID = {"question": Q, "relevant_ids": ["returns.md"]}
TURNS = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


def parts(text):
    return {"content": [{"text": text}]}


ROWS = {
    "ragas old": ({"question": Q, "contexts": GOLD, "ground_truths": [A]}, LABELLED),
    "ragas old run": ({"question": Q, "contexts": GOT, "answer": SAID, "ground_truth": A}, RUN),
    "ragas": ({"user_input": Q, "reference_contexts": GOLD, "reference": A}, LABELLED),
    "ragas run": (
        {"user_input": Q, "retrieved_contexts": GOT, "retrieved_context_ids": [7]}
        | {"reference_context_ids": ["a,7"]},
        {"question": Q, "relevant_ids": ["a,7"], "contexts": [{"text": GOT[0], "id": "7"}]},
    ),
    "deepeval": (
        {"input": Q, "actual_output": SAID, "expected_output": A, "name": "x"}
        | {"context": "|".join(GOLD), "retrieval_context": GOT},
        {**RUN, "evidence": GOLD},
    ),
    "deepeval, not yet run": (
        {"input": Q, "actual_output": None, "expected_output": A, "context": GOLD},
        LABELLED,
    ),
    "azure run": ({"query": Q, "context": GOT[0], "response": SAID, "ground_truth": A}, RUN),
    "azure chat": ({"question": Q, "truth": A}, PAIR),
    "ragchecker": (
        {"query": Q, "gt_answer": A, "retrieved_context": [{"doc_id": "007", "text": "x"}]},
        {**PAIR, "contexts": [{"text": "x", "doc_id": "007"}]},
    ),
    "llamaindex": ({"query": Q, "reference_contexts": GOLD, "reference_answer": A}, LABELLED),
    "langsmith": ({"inputs": {"question": Q}, "outputs": {"answer": A}}, PAIR),
    "langsmith csv": ({"input_question": Q, "output_answer": A}, PAIR),
    "langsmith run": (
        {"inputs.question": Q, "outputs.answer": SAID, "reference.answer": A},
        {**PAIR, "answer": SAID},
    ),
    "promptfoo": (
        {"vars": {"query": Q, "context": GOLD[0]}},
        {"question": Q, "evidence": GOLD[:1]},
    ),
    "mlflow": ({"request": Q, "expected_retrieved_context": [{"doc_uri": "returns.md"}]}, BY_ID),
    "chat": (
        {"messages": [*TURNS, {"role": "user", "content": Q}], "ideal": A},
        {**PAIR, "history": TURNS},
    ),
    "pairs of turns": (
        {"query": Q, "chat_history": [["Hi", "Hello"]]},
        {"question": Q, "history": TURNS},
    ),
    "plain turns": ({"question": Q, "history": ["Hi", "Hello"]}, {"question": Q, "history": TURNS}),
    "team": (
        {"Question": Q, "Expected Answer": A, "Source": "returns.md", "Category": "Sales, EU"},
        {**PAIR, **BY_ID, "tags": ["Sales, EU"]},
    ),
    "vague source": ({"Question": Q, "Answer": A, "Source": "a support ticket"}, PAIR),
    "citation": ({"Question": Q, "Answer": A, "Reference": "returns.md"}, {**PAIR, **BY_ID}),
    "answer and contexts": ({"Question": Q, "Answer": A, "Contexts": GOLD}, LABELLED),
    "documents as text": ({"query": Q, "relevant_docs": GOLD}, {"question": Q, "evidence": GOLD}),
    "numbered": ({"Question #": 1, "Query": Q}, {"question": Q}),
    "documents of a run": ({"query": Q, "documents": GOT, "response": SAID, "truth": A}, RUN),
    "number": ({"question": Q, "reference": 308}, {"question": Q, "reference": "308"}),
    "switch": ({"Question": Q, "Answerable?": "No"}, {"question": Q, "answerable": False}),
}


@pytest.mark.parametrize("tool", ROWS)
def test_a_tools_row_means_the_same_in_each_format(files, tool):
    row, expected = ROWS[tool]
    for suffix in FORMATS:
        assert files.read(suffix, [row]) == [expected], suffix
    assert files.read("csv", written([row], "csv", repr)) == [expected]


@pytest.mark.parametrize(
    "document",
    [
        {"version": 2, "examples": [BY_ID]},
        {"set": {"name": "x", "tests": [BY_ID]}, "prompts": ["{{question}}"]},
        {"questions": [BY_ID]},
        {"questions": [Q], "filepaths": ["returns.md"], "models": ["a", "b"]},
        {"queries": {"0": Q}, "corpus": {"0": "x"}, "relevant_docs": {"0": ["returns.md"]}},
        {"columns": list(BY_ID), "index": [0], "data": [list(BY_ID.values())]},
        {"0": BY_ID},
        BY_ID,
    ],
)
def test_shapes(files, document):
    assert files.read("json", document) == files.read("yaml", document) == [BY_ID]


def test_id_maps(files):
    maps = {"queries": {"q7": Q}, "corpus": {"d": GOLD[0]}, "qrels": {"q7": {"d": 2, "e": 0}}}
    [case] = files.load("json", maps).cases
    assert (case.id, case.grades, case.evidence, case.metadata) == ("q7", {"d": 2}, None, {})
    assert files.read("json", maps, evidence="corpus")[0]["evidence"] == GOLD[:1]


def test_each_turn_of_a_conversation_is_a_row(files):
    output = {"text": SAID, "retrievedPassages": {"retrievalResults": [{"content": {"text": "x"}}]}}
    turns = [
        {"prompt": parts("Hi"), "referenceResponses": [parts("Hello")]},
        {"prompt": parts(Q), "referenceResponses": [parts(A)], "output": output},
    ]
    assert files.read("jsonl", [{"conversationTurns": turns}]) == [
        {"question": "Hi", "reference": "Hello"},
        {**RUN, "contexts": [{"text": "x"}], "history": TURNS},
    ]


def test_grouped_questions_share_their_passage(files):
    qas = [
        {"id": 1, "question": Q, "answers": [{"text": A}, {"text": A}], "is_impossible": False},
        {"id": 2, "question": Q, "answers": [], "is_impossible": True},
    ]
    document = {"data": [{"id": 9, "paragraphs": [{"context": GOLD[0], "qas": qas}]}]}
    shared = {"question": Q, "evidence": GOLD[:1]}
    assert files.read("json", document) == [{**shared, **PAIR}, {**shared, "answerable": False}]


def test_recorded_output_is_never_a_label(files):
    row = {"Question": Q, "Answer": SAID, "Contexts": GOT}
    assert files.read("csv", [row], "recorded") == [
        {"question": Q, "answer": SAID, "contexts": GOT}
    ]


@pytest.mark.parametrize(
    "others",
    [
        {"reference": None, "answer": SAID, "contexts": GOT},
        {"relevant_ids": ["a"], "contexts": GOT},
        {"relevant_ids": ["a"], "reference_contexts": GOLD, "doc_id": "b", "question_id": 1},
        {"question_id": 1, "category": "x", "source": "a.md", "input": "b"},
    ],
)
def test_our_own_shape_keeps_its_meaning_and_says_what_is_set_aside(files, others):
    [case], [line] = files.load("jsonl", [{"question": Q, **others}])
    assert (case.reference, case.evidence, case.tags) == (None, None, ())
    assert case.id.startswith("how-long-do-i-have-")
    aside = [name for name in others if name not in ("reference", "relevant_ids")]
    assert [*case.recorded, *case.metadata] == aside
    assert line.endswith(": " + ", ".join(aside))


def test_our_own_shape_needs_no_telling(files):
    assert files.load("jsonl", [{**BY_ID, **PAIR, "owner": "me"}]).notes == ()


def test_rows_may_name_a_field_differently(files):
    rows = [PAIR, {"query": Q, "expected_answer": A}]
    assert files.read("jsonl", rows) == [PAIR, PAIR]


def test_the_reading_is_told(files):
    row = {"Input": Q, "Answer": A, "Context": "One.|Plan | Price", "Response": SAID, "Owner": "me"}
    assert files.load("csv", [row], evidence="context").notes == (
        "columns: Input as question, Answer as reference, Context as evidence",
        "recorded output, which a live pipeline ignores: Response as answer",
        "kept as metadata: Owner",
        'Context, in 1 row from line 2: split at "|" '
        '(fields.passage_separator = "none" keeps cells whole)',
        'Context, in 1 row from line 2: a "|" was kept as text '
        '(fields.passage_separator = "|" splits at each)',
    )


def test_fields_overrides(files):
    row = {"Frage": Q, "truth": "x", "gold_answer": A, "context": "y", "more": {"ids": ["a"]}}
    fields = {"question": "frage", "reference": "gold_answer", "relevant_ids": "more.ids"}
    for suffix in FORMATS:
        [case] = files.load(suffix, [row], evidence="none", **fields).cases
        assert (case.question, case.reference, case.labels) == (Q, A, ("a",))
        assert set(case.metadata) == {"truth", "context", "more"}


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        ([{"q": Q, "truth": A, "gold_answer": SAID}], {}, 'as in fields.reference = "truth"'),
        ([{"Frage": Q}], {}, "Its columns are: Frage. *fields.question"),
        ([PAIR], {"evidence": "quotes"}, 'names the column "quotes", which this file lacks'),
        ([PAIR], {"refrence": "x"}, 'fields.refrence is not a field. *Did you mean "reference"'),
        ([{"query": Q, "Relevent IDs": "a"}], {}, 'Did you mean "relevant_ids"'),
        ([{"query": Q, "is_answerable": "maybe"}], {}, 'read as "answerable", must be true or'),
        ([{"q": Q, "retrieved_docs": GOLD, "retrieved_ids": [1]}], {}, "2 retrieved contexts and"),
        ({"questions": [Q, Q], "answers": [A]}, {}, '"answers" (1 entries) does not line up'),
        ({"train": [PAIR], "test": [PAIR]}, {}, "several keys: train, test. *fields.rows"),
        ({"name": "package"}, {}, 'no rows with a "question" were found. Its keys are name.'),
    ],
)
def test_what_is_in_doubt_is_refused(files, content, fields, message):
    pytest.LineMatcher([files.fault("json", content, **fields)]).fnmatch_lines([f"*{message}*"])


def test_repeated_questions_keep_their_ids_when_reordered(files):
    rows = [{"query": Q, "context": passage} for passage in GOLD]
    sets = [files.load("csv", each, id_from="labels").cases for each in (rows, rows[::-1])]
    ids = [{case.evidence: case.id for case in cases} for cases in sets]
    assert ids[0] == ids[1]
    assert len(set(ids[0].values())) == 2
