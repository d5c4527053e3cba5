"""A pipeline behind an HTTP endpoint."""

import gzip
import socket
import threading
from urllib.parse import parse_qs, unquote, urlsplit

# pytester would import it anew in each run, and httpx2 would no longer know its errors.
import httpcore2  # noqa: F401
import pytest
from judge_server import Raw
from project import GOOD, PAGES, assert_refused, distinct, examples, row
from rag_service import HEALTHY, RagService

from pytest_ragquartet.model import Case, Context
from pytest_ragquartet.pipelines.http.reply import read_reply
from pytest_ragquartet.pipelines.http.request import Secrets, build_request
from pytest_ragquartet.pipelines.output import WrongShape
from pytest_ragquartet.settings import Endpoint, Settings

TOKEN = "t0ps3cret+/value"
AWKWARD = 'Is "a\\b" {fine}?\n${RAG_TOKEN} & {{id}} #1 100% é/😀'
TURNS = [{"role": "user", "content": "I bought a tandem."}]


@pytest.fixture
def service(project, monkeypatch):
    server = RagService()
    monkeypatch.setenv("RAG_URL", server.url)
    monkeypatch.setenv("RAG_TOKEN", TOKEN)
    project.no_conftest()
    project.golden(row("a"))
    describe(project)
    yield server
    server.stop()


def describe(project, table="", url="${RAG_URL}/ask", settings=""):
    project.settings(f'{settings}\n[tool.ragquartet.pipeline]\nurl = "{url}"\n{table}')


def error_of(project):
    project.gate().assert_outcomes(errors=1)
    return project.column("error")["a"]


def test_a_url_is_enough(project, service):
    project.settings()
    project.gate(f"--rag-pipeline={service.url}/ask", "-Werror").assert_outcomes(passed=1)
    [sent] = service.requests
    assert (sent.method, sent.path, sent.body) == ("POST", "/ask", {"question": "What about a?"})
    assert sent.headers["content-type"] == "application/json"


def test_the_manuals_example(project, service):
    project.settings(examples("reference/http.md", "toml")[0])
    project.golden(row("a", question=AWKWARD, history=TURNS, wanted=["returns.md"]))
    hit = {"key": 7, "passage": {"body": PAGES["returns"], "file": "returns.md"}}
    service.reply = {"data": {"reply": GOOD, "hits": [hit]}}
    project.gate().assert_outcomes(passed=1)
    project.gate(f"--rag-pipeline={service.url}/staging").assert_outcomes(passed=1)
    assert [sent.path for sent in service.requests] == ["/v1/ask", "/staging"]
    for sent in service.requests:
        assert sent.body == {"query": AWKWARD, "turns": TURNS, "options": {"top_k": 5}}
        assert sent.headers["authorization"] == f"Bearer {TOKEN}"
    assert project.column("contexts")["a"][0]["id"] == "7"


def test_a_question_in_the_url_stays_text(project, service):
    describe(project, url="${RAG_URL}/{{question}}?q={{ question }}&key=${RAG_TOKEN}")
    project.golden(row("a", question=AWKWARD))
    project.gate().assert_outcomes(passed=1)
    [sent] = service.requests
    url = urlsplit(sent.path)
    assert (sent.method, sent.body, unquote(url.path)) == ("GET", None, f"/{AWKWARD}")
    assert parse_qs(url.query) == {"q": [AWKWARD], "key": [TOKEN]}


def test_row_fields_keep_their_types(project, service):
    describe(project, 'body = ["{{messages}}", "{{row.k}}", "{k} is {{row.k}}", "${NONE:-x}"]')
    project.golden(row("a", k=3, history=TURNS), row("b"))
    project.gate().assert_outcomes(passed=1, errors=1)
    question = {"role": "user", "content": "What about a?"}
    assert service.requests[0].body == [[*TURNS, question], 3, "{k} is 3", "x"]
    assert 'The row has no "k"' in project.column("error")["b"]


def test_calls_overlap_and_share_no_cookie(project, service):
    together = threading.Barrier(4, timeout=10)

    def reply(request):
        if len(service.requests) <= 4:
            together.wait()
        return Raw(200, HEALTHY, {"set-cookie": "session=1"})

    service.reply = reply
    describe(project, settings="concurrency = 4")
    project.golden(*distinct(4))
    project.gate().assert_outcomes(passed=4)
    service.reply = Raw(200, HEALTHY, {"set-cookie": "session=1"})
    describe(project, settings="concurrency = 1")
    project.gate().assert_outcomes(passed=4)
    assert {sent.headers["cookie"] for sent in service.requests} == {None}


@pytest.mark.parametrize("refusal", [Raw(429, "slow down"), Raw(body=None)])
def test_a_call_that_overlap_may_have_harmed_is_made_again(project, service, refusal):
    refusals = iter([refusal] * 2)
    service.reply = lambda request: next(refusals, HEALTHY)
    project.golden(*distinct(4))
    project.gate().assert_outcomes(passed=4)


def test_a_fixture_may_start_the_service(project, service, monkeypatch):
    monkeypatch.delenv("RAG_URL")
    project.conftest(f"""
        @pytest.fixture(autouse=True)
        def started(monkeypatch): monkeypatch.setenv("RAG_URL", {service.url!r})
    """)
    project.gate().assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("", "The pipeline needs RAG_URL from the environment."),
        ("localhost", "POST ${RAG_URL}/ask is not a valid URL*"),
        ("http://127.0.0.1:PORT", "POST ${RAG_URL}/ask cannot be reached: ConnectError*"),
    ],
)
def test_no_service_is_one_error(project, service, monkeypatch, url, message):
    project.golden(*distinct(40))
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAG_URL", url.replace("PORT", str(not_listening.getsockname()[1])))
        result = project.gate()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([f"golden.jsonl:1: {message}"])
    assert result.ret == 1


def test_a_service_that_hangs(project, service):
    describe(project, "timeout = 0.05")
    service.reply = lambda request: service.stopped.wait(10)
    assert error_of(project).splitlines() == [
        "The pipeline gave no answer in 0.05 s.",
        'If it is only slow, raise "pipeline.timeout".',
    ]


HITS = {"answer": GOOD, "hits": [{"id": "returns", "body": GOOD}]}
HUGE = Raw(200, gzip.compress(b" " * (17 << 20), 1), {"content-encoding": "gzip"})


@pytest.mark.parametrize(
    ("table", "reply", "message"),
    [
        ("", Raw(500, b"no index"), "answered 500 Internal Server Error: no index"),
        ("", Raw(200, b"<html>"), "answered 200, but not in JSON (no content type): <html>"),
        ("", Raw(200, b"[" * 100_000), "but not in JSON"),
        ("", Raw(body=None), "gave an incomplete reply"),
        ("", HUGE, "more than 16 MiB"),
        ("", HITS, 'no "contexts", in a dict with the keys [answer, hits]'),
        ("", {"text": "", "contexts": []}, 'no "answer", in a dict with the keys [text, contexts]'),
        ('answer = "reply"', HEALTHY, 'no "reply" in a dict with the keys [answer, contexts]'),
        ('contexts = "data.hits"', HITS, 'no "data" in a dict with the keys [answer, hits]'),
        ('contexts = "hits[*].text"', HITS, 'no "text" in a dict with the keys [id, body]'),
        ('contexts = "hits[?score > `0`]"', HITS, 'no "score" in a dict'),
        ('contexts = "hits[0]"', HITS, '"contexts" that are not a list'),
        ('contexts = "hits"', HITS, 'no "text" string: a dict with the keys [id, body]'),
        ('contexts = "sort(answer)"', HITS, "cannot use in sort()"),
        ('context_id = "key"', HEALTHY, 'nothing for context_id = "key"'),
    ],
)
def test_a_bad_reply_is_the_rows_error(project, service, table, reply, message):
    describe(project, table)
    service.reply = reply
    assert message in error_of(project)


@pytest.mark.parametrize("expression", ["hits", "hits[*].body", "absent || `[]`"])
def test_a_service_may_retrieve_nothing(project, service, expression):
    describe(project, f'contexts = "{expression}"', settings='metrics = ["context_recall"]')
    service.reply = {"hits": []}
    project.gate().assert_outcomes(failed=1)
    assert project.scores("context_recall") == {"a": 0}


def test_a_redirect_is_not_followed(project, service):
    service.reply = Raw(307, b"", {"location": f"{service.url}/other?ticket=1"})
    assert "307 Temporary Redirect, to [key]/other\n" in error_of(project)
    assert len(service.requests) == 1


@pytest.mark.parametrize("status", [200, 401])
def test_a_secret_that_is_echoed_is_kept_nowhere(project, service, judge, monkeypatch, status):
    monkeypatch.setenv("INDEX", "Keep the receipt")
    describe(
        project,
        'headers = { X-Access = "${RAG_TOKEN}", X-Index = "${INDEX}" }',
        service.url.replace("//", "//me:pa55word-in-url@") + "/ask?k=${RAG_TOKEN}",
    )

    def echo(request):
        said = f"{request.path} {request.headers['x-access']} {request.headers['authorization']}"
        chunk = {"id": "returns", "text": f"{PAGES['returns']} {said}"}
        return Raw(status, {"answer": f"Wrong {said}", "contexts": [chunk]})

    service.reply = echo
    result = project.gate("--log-level=DEBUG", "--showlocals", "-vv", "--junitxml=junit.xml")
    assert result.ret == 1
    files = [project.path / "report.json", project.path / "junit.xml", *project.cache_files]
    kept = "".join([result.stdout.str(), *judge.prompts, *(f.read_text("utf-8") for f in files)])
    basic = service.requests[0].headers["authorization"].split()[1]
    assert [secret for secret in ("t0ps3cret", "pa55word", basic) if secret in kept] == []
    assert "[key]" in kept
    assert ("Keep the receipt" in kept) == (status == 200)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('metod = "GET"', '.metod is not a setting. Did you mean "method"?'),
        ('body = { q = "{question}" }', " never sends the question. Put {{question}} in*"),
        ('body = { q = "{{questoin}}" }', '.body: nothing can fill *Did you mean "question"?'),
        ("""body = '{"q": "{{question}}"}'""", ".body must be a table*"),
        ('body = { q = "{{question}}", on = 2026-01-01 }', ".body holds a date*"),
        ('method = "get"\nbody = { q = "{{question}}" }', ": GET has no body*"),
        ('headers = "Authorization: hunter22"', ".headers must be a table of strings*"),
        ('stream_answer = "all"', ".stream_answer must be *join*last*"),
        ('answer = "$.answer"', ".answer must be a JMESPath expression*"),
    ],
)
def test_a_bad_description_is_named(project, table, message):
    project.golden(row("a"))
    describe(project, table)
    result = project.gate()
    assert_refused(result, f"*tool.ragquartet.pipeline{message}")
    assert "hunter22" not in result.stderr.str()


def endpoint_with(**parts):
    return Endpoint(url="http://localhost/ask", **parts)


@pytest.mark.parametrize(
    "body",
    [
        {"api_key": TOKEN},
        {"api_key": "${UNSET:-" + TOKEN + "}"},
        {"options": {"api_key": "${PAT}"}},
        [{"credentials": {"type": "password", "values": ["me:${PAT}"]}}],
        {"login": "me:${UNSET_KEY:-" + TOKEN + "}"},
        {"token": "{{row.pass}}", "cache_key": "{{question}}"},
    ],
)
def test_a_key_anywhere_in_the_body_is_hidden(body):
    endpoint, variables = endpoint_with(body=body), {"PAT": TOKEN} if "PAT" in str(body) else {}
    case = Case(id="a", line=1, question="Is my password safe?", metadata={"pass": TOKEN})
    secrets = Secrets(endpoint, build_request(endpoint, case, variables), variables)
    for hide in (secrets.in_message, secrets.in_reply):
        assert hide(f"{case.question} {TOKEN}") == f"{case.question} [key]"


def test_a_hit_may_lack_its_document(tmp_path):
    endpoint, settings = endpoint_with(context_doc_id="file"), Settings(folder=tmp_path)
    hits = [{"chunk_id": "a", "passage_text": "x"}, {"id": "b", "text": "y", "file": "f"}]
    output = read_reply({"answer": GOOD, "contexts": hits}, endpoint, settings, "When?")
    assert list(output.contexts) == [Context("x", "a"), Context("y", "b", "f")]
    with pytest.raises(WrongShape, match='there is no "file"'):
        read_reply({"answer": GOOD, "contexts": hits[:1]}, endpoint, settings, "When?")


def test_a_test_reads_the_other_keys_with_secrets_hidden(project, service):
    describe(project, 'headers = { Authorization = "Bearer ${RAG_TOKEN}" }')
    service.reply = HEALTHY | {"usage": {"tokens": 9}, "echo": [{TOKEN: f"got {TOKEN}"}]}
    project.write(
        "test_extra.py",
        """
        def test_extra(rag_output):
            assert rag_output.metadata == {"usage": {"tokens": 9}, "echo": [{"[key]": "got [key]"}]}
        """,
    )
    outcomes = project.gate("-v")
    assert outcomes.ret == 0
    outcomes.stdout.fnmatch_lines(["*test_extra*PASSED*"])


@pytest.mark.parametrize(
    ("table", "reply"),
    [
        ('answer = "d.a"\ncontexts = "d.c"', {"d": {"a": GOOD, "c": ["x"]}, "result": "ok"}),
        ('contexts = "*.c | [0]"', {"answer": GOOD, "d": {"c": ["x"]}, "result": "ok"}),
        ('answer = "a"', {"a": GOOD, "contexts": ["x"], "result": "ok"}),
    ],
)
def test_metadata_is_the_keys_that_no_expression_reads(project, service, table, reply):
    describe(project, table, settings='metrics = ["answer_relevance"]')
    service.reply = reply
    project.write(
        "test_extra.py",
        'def test_extra(rag_output):\n    assert rag_output.metadata == {"result": "ok"}',
    )
    outcomes = project.gate("-v")
    assert outcomes.ret == 0
    outcomes.stdout.fnmatch_lines(["*test_extra*PASSED*"])


@pytest.mark.parametrize("slot", ["history", "messages", "row.history"])
def test_history_that_cannot_be_sent_is_that_rows_error(project, service, slot):
    project.golden(row("a", history=TURNS))
    assert 'no input for it.\nPut "{{history}}" or "{{messages}}"' in error_of(project)
    assert service.requests == []
    describe(project, f'body = ["{{{{question}}}}", "{{{{{slot}}}}}"]')
    project.gate().assert_outcomes(passed=1)
    assert service.requests[0].body[1][0] == TURNS[0]
