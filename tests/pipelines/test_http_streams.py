"""Streamed replies, from a FastAPI service under uvicorn."""

import asyncio
import json

# pytester would import it anew in each run, and httpx2 would no longer know its errors.
import httpcore2  # noqa: F401
import openai
import pytest
from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from project import GOOD, examples, row
from rag_service import HEALTHY, served

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case
from pytest_ragquartet.pipelines.http.service import Service
from pytest_ragquartet.settings import Endpoint, Settings

SSE, LINES = "text/event-stream", "application/x-ndjson"
PIECES = ["Returns", " take ", "30", " days."]
CHUNKS = HEALTHY["contexts"]
FOUND = {"contexts": CHUNKS}
TOKEN = "t0ps3cret+/value"
app = FastAPI()


def sse(*events):
    """An event is its data, or a pair of a name and data."""
    text = ""
    for event in events:
        name, data = event if isinstance(event, tuple) else (None, event)
        text += f"event: {name}\n" if name else ""
        text += f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"
    return text


def each(key, texts=PIECES, **more):
    return [{key: text, **more} for text in texts]


def chat(delta, finish_reason=None, **more):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"} | {
        "choices": [choice],
        **more,
    }


CHAT = [
    chat({"role": "assistant", "content": ""}, sources=CHUNKS),
    *(chat({"content": piece}) for piece in PIECES),
    chat({}, "stop"),
    chat({}, choices=[], usage={"prompt_tokens": 5, "completion_tokens": 4, "total_tokens": 9}),
]


@app.post("/events", response_class=EventSourceResponse)
async def events():
    yield ServerSentEvent(comment="ping")
    yield ServerSentEvent(event="contexts", data=CHUNKS)
    for piece in PIECES:
        yield piece


@app.post("/lines")
async def lines():
    for event in [*each("answer"), FOUND]:
        yield event


@app.post("/v1/chat/completions")
def completions():
    return StreamingResponse(map(sse, [*CHAT, "[DONE]"]), media_type=SSE)


@app.post("/crash")
def crash():
    def parts():
        yield sse(FOUND, "Returns")
        raise OSError("The model is gone.")

    return StreamingResponse(parts(), media_type=SSE)


@app.post("/endless")
def endless(size: int):
    async def parts():
        while True:
            yield f": {'x' * size}\n\n"
            await asyncio.sleep(0.005)

    return StreamingResponse(parts(), media_type=SSE)


@app.post("/echo")
def echo(sent: dict):
    async def parts():
        body = sent["question"].encode(errors="surrogateescape")
        for at in range(0, len(body), sent["step"]):
            yield body[at : at + sent["step"]]
            await asyncio.sleep(0)

    return StreamingResponse(parts(), media_type=sent["kind"])


@pytest.fixture(scope="module")
def url():
    with served(app) as address:
        yield address


@pytest.fixture
def read(url, tmp_path):
    """What we make of a stream that has this text."""

    async def ask(text, kind, step, settings):
        body = {"question": "{{row.text}}", "kind": kind, "step": step, "api_key": TOKEN}
        endpoint = Endpoint(url=f"{url}/echo", body=body, **settings)
        service = Service(endpoint, Settings(folder=tmp_path))
        try:
            return await service.ask("", Case(id="a", line=1, question="", metadata={"text": text}))
        finally:
            await service.close()

    return lambda text, kind=SSE, step=2**16, **more: asyncio.run(ask(text, kind, step, more))


@pytest.mark.parametrize("path", ["events", "lines"])
def test_fastapis_own_streams_need_no_settings(project, url, path):
    project.golden(row("a"), row("b"))
    project.gate(f"--rag-pipeline={url}/{path}").assert_outcomes(passed=2)
    assert project.column("answer") == {"a": GOOD, "b": GOOD}


def test_a_chat_endpoint_gives_what_openais_sdk_reads(project, url, monkeypatch):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="dummy") as client:
        question = [{"role": "user", "content": "When?"}]
        with client.chat.completions.stream(model="m", messages=question) as stream:
            theirs = stream.get_final_completion()
    monkeypatch.setenv("RAG_URL", url)
    project.settings(examples("reference/http.md", "toml")[1])
    project.golden(row("a"))
    project.tests(f"""
        def test_usage(rag_output):
            assert rag_output.metadata["usage"]["total_tokens"] == {theirs.usage.total_tokens}
    """)
    project.gate().assert_outcomes(passed=2)
    assert project.column("answer")["a"] == theirs.choices[0].message.content == GOOD


def test_a_python_pipeline_may_return_the_sdks_stream(project, url):
    project.conftest(f"""
        import openai

        @pytest.fixture
        def rag_pipeline():
            with openai.OpenAI(base_url="{url}/v1", api_key="dummy") as client:
                create = client.chat.completions.create
                yield lambda question: dict(
                    answer=create(model="m", messages=[], stream=True), contexts={CHUNKS}
                )
    """)
    project.golden(row("a"))
    project.gate().assert_outcomes(passed=1)
    assert project.column("answer")["a"] == GOOD


@pytest.mark.parametrize(
    ("path", "timeout", "message"),
    [
        ("crash", 30, "gave an incomplete reply"),
        ("endless?size=1", 0.1, "no answer in 0.1 s"),
        ("endless?size=4000000", 30, "more than 16 MiB"),
    ],
)
def test_a_stream_with_no_proper_end_is_the_rows_error(project, url, path, timeout, message):
    project.settings(f'pipeline = {{ url = "{url}/{path}", timeout = {timeout} }}')
    project.golden(row("a"))
    project.gate().assert_outcomes(errors=1)
    assert message in project.column("error")["a"]


GROWING = each("answer", ["Returns", "Returns take", GOOD], **FOUND)
TYPED = [FOUND, {"type": "status", "text": "Searching"}, *each("text", type="token")]
NAMED = [FOUND, ("status", {"text": "Searching"}), *(("reply", e) for e in each("text"))]
REWORDED = [
    FOUND,
    *each("answer", ["Returns take", " thirty days.", GOOD.replace("30", "thirty!")]),
]


@pytest.mark.parametrize(
    ("stream", "settings"),
    [
        ([FOUND, *PIECES, "[DONE]"], {}),
        ([("ping", "1"), *(("token", p) for p in PIECES), FOUND, ("done", "ok")], {}),
        ([FOUND, *each("answer"), HEALTHY], {}),
        ([*each("token"), HEALTHY], {}),
        ([*PIECES, ("final", HEALTHY)], {}),
        (GROWING, {}),
        ([FOUND, *each("answer", error=None)], {}),
        ([FOUND, *each("token"), {"result": {"ok": 1}}], {"answer": "token"}),
        (TYPED, {"answer": "type == 'token' && text"}),
        (NAMED, {"answer": "reply.text"}),
        ([("sources", CHUNKS), *PIECES], {"contexts": "sources"}),
        ([("sources", CHUNKS), *PIECES], {"contexts": "sources || `[]`"}),
        ([{"hit": {"b": CHUNKS[0]["text"]}}, *PIECES], {"contexts": "hit", "context_text": "b"}),
        ([*each("answer", ["A", " draft"]), HEALTHY], {"stream_answer": "last"}),
    ],
)
def test_the_answer_and_each_chunk_count_once(read, stream, settings):
    output = read(sse(*stream), **settings)
    assert (output.answer, [c.text for c in output.contexts]) == (GOOD, [CHUNKS[0]["text"]])


@pytest.mark.parametrize(
    "pieces",
    [["It is ", "30", "[1]", '"so"', "true", "[]", '["a"]', "{}", "{"], ["ha", "ha", "ha", "!"]],
)
def test_plain_text_stays_text(read, pieces):
    assert read(sse(FOUND, *pieces)).answer == "".join(pieces)


def test_pieces_that_are_known_to_be_new_are_joined(read):
    assert read(sse(FOUND, "1", "1"), stream_answer="join").answer == "11"
    assert read(sse(FOUND, *[chat({"content": "1"})] * 2, "[DONE]")).answer == "11"


def test_characters_may_be_cut_between_chunks(read):
    text = "é😀\u2028\x85日本"
    events = f"\ufeff: hi\r\n\r\nretry: 5\r\n\r\ndata: {text}\r\ndata: b\r\n\r\n{sse(FOUND)}: bye\n"
    assert read(events, step=1).answer == f"{text}\nb"
    assert read(f'{{"answer": "{text}"}}\r\n\n{json.dumps(FOUND)}', LINES, 1).answer == text


def test_contexts_are_gathered_and_other_keys_kept(read):
    large = "x " * 2**20
    output = read(
        sse({"contexts": ["a"], "n": 1}, "Hi", {"contexts": [large], "n": 2}, {"n": None})
    )
    assert ([c.text for c in output.contexts], output.metadata) == (["a", large], {"n": 2})


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("", {}, "ended before its first event"),
        (sse(FOUND, "a") + "data: b\n", {}, "broke off: no empty line"),
        (sse(FOUND, "a") + "da", {}, "broke off: no empty line"),
        (sse(FOUND) + "data: \udcc3", {}, "broke off in a character"),
        (sse(FOUND, *CHAT), {}, 'broke off: it ended without "data: [DONE]"'),
        (sse(FOUND, {"type": "message_start"}), {}, 'without "message_stop"'),
        (sse(FOUND, {"type": "response.created"}), {}, 'without "response.completed"'),
        ('{"answer": "a"}\n{"answ', {"kind": LINES}, "broke off in line 2"),
        ('{"response": "a", "done": false}\n', {"kind": LINES}, 'without "done": true'),
        (json.dumps(CHAT[1]), {"kind": LINES}, 'without a "finish_reason"'),
        (sse(FOUND, "a", ("error", "no model")), {}, "error in event 3: no model"),
        (sse(*CHAT[:2], {"error": {"message": "busy"}}), {}, "error in event 3"),
        (sse(FOUND, "a\nb"), {}, "line 4 has none"),
        (sse(FOUND, "{'answer': 'a'}"), {}, "JSON that is not valid in event 2"),
        (sse(FOUND, "a"), {"kind": "text/plain"}, "content type must be text/event-stream"),
        (sse(*PIECES), {}, 'no "contexts", in a stream'),
        (sse(FOUND, *each("token")), {}, "events with the keys [contexts, token]"),
        (sse(FOUND, "a"), {"answer": "tokn"}, 'nothing for answer = "tokn"'),
        (sse(FOUND, {"n": 3}), {"answer": "n"}, 'answer = "n" is not text'),
        (sse({"h": []}, {"h": CHUNKS}, "a"), {"contexts": "h[*].txt"}, 'there is no "txt"'),
        (sse(FOUND, *each("token"), {"result": "ok"}), {}, '"result" of "message" events, "token"'),
        (sse(*TYPED), {"answer": "text"}, '"text" of "status" events, "text" of "token"'),
        (sse(FOUND, "ping", *each("answer")), {}, '"data" of "message" events, "answer"'),
        (sse(*REWORDED), {}, "set stream_answer"),
        (sse(FOUND, *each("answer"), {"answer": f"{GOOD} [1]"}), {}, "partly repeat"),
        (sse(FOUND, "1", "10"), {}, "partly repeat"),
    ],
)
def test_a_broken_or_unclear_stream_is_an_error(read, text, settings, message):
    with pytest.raises(RowError) as caught:
        read(text, **settings)
    assert message in str(caught.value)


def test_a_secret_is_hidden_though_events_split_it(read):
    output = read(sse(FOUND, f"Use {TOKEN[:6]}", TOKEN[6:], {"echo": TOKEN}))
    assert (output.answer, output.metadata) == ("Use [key]", {"echo": "[key]"})
    with pytest.raises(RowError, match=r"x \[key\]"):
        read(sse(("error", f"{'x' * 290} {TOKEN}")))
