"""`rag_record`: the user's model call, through the cache."""

import textwrap

import pytest
from judge_server import message
from project import GOOD, distinct, examples, row

MODEL = """
import os, random

def note():
    with open("model_calls.txt", "a") as calls:
        print("call", file=calls)
    # Never the same twice.
    return f"Returns take 30 days. Sorry, {random.SystemRandom().random():.12f}"

def complete(messages, **options):
    return note()

async def acomplete(messages):
    return note()
"""
PIPELINE = """
import asyncio, functools, pathlib
from concurrent.futures import ThreadPoolExecutor
import pytest
import model

@pytest.fixture(scope="session"{params})
def rag_pipeline(rag_record, request):
    generate = rag_record({function}, depends_on={depends_on})

    {define} ask(question, case):
        contexts = case.metadata["gives"]["contexts"]
        messages = [{{"role": "user", "content": f"{{contexts}} {{question}}"}}]
{body}
        return {{"answer": answer, "contexts": contexts}}

    return ask
"""
ASYNC = {"function": "model.acomplete", "define": "async def"}
AWAIT = "answer = await generate(messages)"


def pipeline(project, body="answer = generate(messages)", more="", **parts):
    usual = {"function": "model.complete", "define": "def", "params": ""}
    usual["depends_on"] = '["prompt.txt", "model-a"]'
    body = textwrap.indent(textwrap.dedent(body), " " * 8)
    project.write(
        "conftest.py", PIPELINE.format(body=body, **usual | parts) + textwrap.dedent(more)
    )


def model_calls(project):
    """Since it was last asked."""
    log = project.path / "model_calls.txt"
    count = len(log.read_text().split()) if log.exists() else 0
    log.unlink(missing_ok=True)
    return count


@pytest.fixture
def app(project):
    project.write("model.py", MODEL)
    project.write("prompt.txt", "Be brief.\n")
    project.golden(*distinct(3))
    pipeline(project)
    return project


@pytest.mark.parametrize(
    ("parts", "table"),
    [
        ({}, ""),
        ({}, "pipeline_workers = 4"),
        ({**ASYNC, "body": AWAIT}, ""),
        ({**ASYNC, "body": AWAIT, "function": "lambda m: model.acomplete(m)"}, ""),
        ({"body": "answer = ThreadPoolExecutor().submit(generate, messages).result()"}, ""),
    ],
)
def test_an_unchanged_system_replays_whole_with_no_key(app, judge, monkeypatch, parts, table):
    pipeline(app, **parts)
    app.settings(table)
    app.gate("-Werror").stdout.fnmatch_lines(["rag_record: 0 answers replayed, 3 generated"])
    rows, _ = app.report["rows"], model_calls(app)
    judge.requests.clear()
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    result = app.gate("--rag-cache=replay", "-Werror")
    result.stdout.fnmatch_lines(["rag_record: 3 answers replayed, 0 generated"])
    assert (result.ret, app.report["rows"], model_calls(app), judge.requests) == (0, rows, 0, [])


def test_changed_contexts_pay_for_their_own_rows(app):
    app.gate()
    model_calls(app)
    app.golden(row("r00", got=["returns", "other"]), *distinct(3)[1:])
    app.gate().assert_outcomes(passed=3)
    assert model_calls(app) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda app: app.write("prompt.txt", "Be long.\n"), "the depends_on changed"),
        (lambda app: pipeline(app, depends_on='["prompt.txt", "b"]'), "the depends_on changed"),
        (lambda app: app.write("model.py", MODEL + "# edited\n"), "the source changed"),
        (lambda app: pipeline(app, "answer = generate(messages, heat=1)"), "its arguments *"),
        (
            lambda app: pipeline(app, function="functools.partial(model.complete, heat=1)"),
            "the value of heat changed",
        ),
    ],
)
def test_no_stale_answer_is_replayed(app, change, cause):
    app.gate()
    change(app)
    result = app.gate("--rag-cache=replay")
    result.assert_outcomes(errors=3)
    result.stdout.fnmatch_lines([f"*The cache has no result of complete for this row: {cause}*"])


SHAPES = """
import dataclasses, enum, functools, os, types
import base

def plain(messages, api_key=os.environ.get("ANTHROPIC_API_KEY")):
    return base.note()

@base.retrying
def decorated(messages):
    return base.note()

class Model(enum.StrEnum):
    USUAL = os.environ["NAME"]

@dataclasses.dataclass(slots=True)
class Slotted:
    config: object
    apikey: str = os.environ.get("ANTHROPIC_API_KEY", "")

    def __call__(self, messages):
        return base.note()

class Heir(base.Base):
    pass
"""
BASE = f"""{MODEL}
def retrying(function):
    return lambda messages: function(messages)

class Base:
    def go(self, messages):
        return note()
"""
NAME = 'model.os.environ["NAME"]'


@pytest.mark.parametrize(
    ("function", "depends_on", "edited"),
    [
        ("model.plain", "[]", "model.py"),
        ("model.decorated", "[]", "model.py"),
        ("model.decorated", "[]", "base.py"),
        ("model.Heir().go", "[]", "model.py"),
        ("model.plain", "[__import__('prompts')]", "prompts/system.py"),
        ("model.plain", "[model.Model.USUAL]", None),
        (f"model.Slotted({NAME})", "[]", None),
        (f"model.Slotted(model.Slotted({NAME})).__call__", "[]", None),
        (
            f"functools.partial(model.plain, api_key=model.types.SimpleNamespace(a={NAME}))",
            "[]",
            None,
        ),
    ],
)
def test_each_shape_of_callable_replays_until_it_changes(
    app, monkeypatch, function, depends_on, edited
):
    files = {
        "model.py": SHAPES,
        "base.py": BASE,
        "prompts/__init__.py": "",
        "prompts/system.py": "",
    }
    for name, text in files.items():
        app.write(name, text)
    pipeline(app, function=function, depends_on=depends_on)
    monkeypatch.setenv("NAME", "good")
    app.gate()
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    app.gate("--rag-cache=replay").assert_outcomes(passed=3)
    if edited:
        app.write(edited, files[edited] + "# edited\n")
    else:
        monkeypatch.setenv("NAME", "cheap")
    app.gate("--rag-cache=replay").assert_outcomes(errors=3)


def test_a_value_that_changes_by_itself_can_be_ignored(app):
    function = "functools.partial(model.complete, run=model.random.SystemRandom().random())"
    pipeline(app, function=function, depends_on='[], ignore=["run"]')
    app.gate()
    app.gate("--rag-cache=replay").assert_outcomes(passed=3)


def test_a_test_that_mocks_the_model_records_nothing_for_the_real_rows(app):
    app.tests("""
        import model, types

        @pytest.fixture
        def fake(monkeypatch):
            monkeypatch.setattr(model, "note", lambda: "Sorry, canned.")

        def test_row(fake, rag_output):
            assert rag_output.answer == "Sorry, canned."

        def test_unit(fake, rag_pipeline):
            case = types.SimpleNamespace(metadata={"gives": {"contexts": []}})
            assert rag_pipeline("Why?", case)["answer"] == "Sorry, canned."
    """)
    app.gate("test_mine.py").assert_outcomes(passed=7)
    app.gate("--rag-cache=replay").assert_outcomes(passed=7)
    assert app.report["usage"]["answers_replayed"] == 6


def test_the_key_ignores_line_ends_and_where_the_project_lies(app, monkeypatch, tmp_path):
    pipeline(app, depends_on='[pathlib.Path(__file__).parent / "prompt.txt", model]')
    app.gate()
    for name in ("prompt.txt", "model.py"):
        (app.path / name).write_text((app.path / name).read_text(), newline="\r\n")
    moved = app.path / "moved"
    files = list(app.path.iterdir())
    moved.mkdir()
    for path in files:
        path.rename(moved / path.name)
    monkeypatch.chdir(moved)
    app.pytest("--rag", "--rag-cache=replay").assert_outcomes(passed=3)


def test_a_folder_is_all_its_files(app):
    pipeline(app, depends_on='"prompts"')
    app.write("prompts/deep/a.txt", "a")
    app.gate()
    app.write("prompts/deep/b.txt", "b")
    app.gate("--rag-cache=replay").assert_outcomes(errors=3)


CAUGHT = f"""
    try:
        answer = %s
    except BaseException:
        answer = {GOOD!r}
"""


@pytest.mark.parametrize(
    ("parts", "call"),
    [
        ({}, "generate(messages)"),
        (ASYNC, "await generate(messages)"),
        ({}, "ThreadPoolExecutor().submit(generate, messages).result()"),
    ],
)
def test_a_miss_is_the_rows_error_even_if_the_pipeline_catches_it(app, parts, call):
    pipeline(app, CAUGHT % call, **parts)
    app.settings('metrics = "context_recall"')
    app.gate("-k", "not r01")
    result = app.gate("--rag-cache=replay")
    assert app.column("outcome") == {"r00": "passed", "r01": "error", "r02": "passed"}
    result.stdout.fnmatch_lines(["1 row could not be judged from the cache: r01"])


def test_variants_that_send_the_same_messages_do_not_share(app):
    pipeline(app, params=', params=["small", "large"]')
    app.gate().assert_outcomes(passed=6)
    assert model_calls(app) == 6


def test_closures_that_differ_in_a_setting_do_not_share(app):
    more = """
        def bound(name, api_key):
            return lambda messages: model.complete(messages, name=name, key=api_key)
    """
    function = 'bound(model.os.environ["NAME"], model.os.environ["KEY"])'
    pipeline(app, more=more, function=function)
    with pytest.MonkeyPatch.context() as patch:
        for name, key, calls in [("a", "secret", 3), ("a", "", 0), ("b", "", 3)]:
            patch.setenv("NAME", name)
            patch.setenv("KEY", key)
            app.gate()
            assert model_calls(app) == calls


def test_a_call_that_a_row_repeats_gets_a_result_each_time(app):
    pipeline(app, "answer = generate(messages)\nassert generate(messages) != answer")
    app.gate().assert_outcomes(passed=3)
    app.gate("--rag-cache=replay").assert_outcomes(passed=3)


def test_rows_that_make_one_call_at_once_agree_with_their_replay(app):
    app.write("model.py", MODEL.replace("(messages):\n", "(m):\n    await asyncio.sleep(0.05)\n"))
    app.write("model.py", "import asyncio\n" + (app.path / "model.py").read_text())
    pipeline(app, 'answer = await generate("the same")', **ASYNC)
    app.gate()
    answers = app.column("answer")
    app.gate("--rag-cache=replay").assert_outcomes(passed=3)
    assert app.column("answer") == answers


@pytest.mark.parametrize(("mode", "replaced"), [("refresh", True), ("off", False)])
def test_the_modes_that_ask_again(app, mode, replaced):
    app.gate()
    first, _ = app.column("answer"), model_calls(app)
    app.gate(f"--rag-cache={mode}")
    second = app.column("answer")
    app.gate("--rag-cache=replay")
    assert (model_calls(app), app.column("answer")) == (3, second if replaced else first)


def through_the_sdk(app, judge, method, body):
    reply = message({"text": GOOD})
    reply.body["usage"]["service_tier"] = "newer than the SDK"
    judge.always(reply)
    app.settings('metrics = "context_recall"')
    more = """
        import anthropic, pydantic

        class Answer(pydantic.BaseModel):
            text: str

        OPTIONS = {"model": "m", "max_tokens": 9, "system": anthropic.omit}
    """
    pipeline(app, body, more, function=f"anthropic.Anthropic().messages.{method}")
    return app.gate()


def test_the_real_sdks_message_comes_back_as_one(app, judge):
    body = "answer = generate(messages=messages, **OPTIONS).content[0].text"
    through_the_sdk(app, judge, "create", body)
    app.gate("--rag-cache=replay").assert_outcomes(passed=3)
    assert len(judge.requests) == 3


def test_a_result_that_would_lose_a_field_is_refused(app, judge):
    body = (
        "answer = generate(messages=messages, output_format=Answer, **OPTIONS).parsed_output.text"
    )
    through_the_sdk(app, judge, "parse", body).stdout.fnmatch_lines(["*would not come back whole*"])
    assert app.cache_files == []


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"depends_on": '["promt.txt"]'}, "*depends_on names promt.txt, and there is no such*"),
        ({"depends_on": '"prompts/"'}, "*depends_on names prompts/, and there is no such*"),
        ({"depends_on": "[object()]"}, "*depends_on holds a value of type object*"),
        ({"function": "len"}, "*cannot find the source of*"),
        ({"body": "answer = generate(object())"}, "*complete was given a value of type object*"),
        ({"function": "lambda m: iter('ab')"}, "*returned a value of type str_*iterator*"),
        ({"function": "lambda m: ('a', 1)"}, "*returned a value of type tuple*"),
    ],
)
def test_what_cannot_be_recorded_says_so(app, parts, message):
    pipeline(app, **parts)
    result = app.gate()
    result.assert_outcomes(errors=3)
    result.stdout.fnmatch_lines([message])
    assert "pytest_ragquartet/" not in result.stdout.str()


def test_depends_on_is_required(app):
    app.tests("def test_it(rag_record): rag_record(print)")
    app.pytest().stdout.fnmatch_lines(["*missing 1 required keyword-only argument: 'depends_on'"])


def test_with_the_gate_off_the_function_is_left_as_it_is(app):
    app.tests("def test_it(rag_record): assert rag_record(print, depends_on=[]) is print")
    app.pytest().assert_outcomes(passed=1)


def test_workers_record_and_replay_through_the_controller(app):
    app.on_two_workers().assert_outcomes(passed=3)
    app.golden(*distinct(4))
    result = app.on_two_workers("--rag-cache=replay")
    result.assert_outcomes(passed=3, errors=1)
    result.stdout.fnmatch_lines(["1 row could not*: r03", "rag_record: 3 answers replayed*"])


def test_pruning_removes_the_answers_that_went_unused(app):
    app.gate()
    app.golden(*distinct(2))
    app.gate("--rag-prune").stdout.fnmatch_lines(["pruned: 3 unused entries*"])
    app.gate("--rag-cache=replay").assert_outcomes(passed=2)


def test_the_documented_example(project):
    project.write("conftest.py", *examples("reference/recording.md", "python"))
    project.write("prompts/system.txt", "Be brief.")
    project.write(
        "my_app.py",
        MODEL
        + f"""
MODEL = "model-a"
def search(question): return [{{"id": "returns", "text": {GOOD!r}}}]
def render(question, chunks): return [{{"role": "user", "content": f"{{chunks}} {{question}}"}}]
""",
    )
    project.golden(row("a"))
    project.gate()
    project.gate("--rag-cache=replay").assert_outcomes(passed=1)
    assert model_calls(project) == 1
