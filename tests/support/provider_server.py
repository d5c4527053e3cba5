"""Teaches the loopback stand-in the other providers' routes. It is still no model."""

import asyncio
import io
import json

import pytest
from judge_server import Handler, Raw, by_rule
from project import GOOD

from pytest_ragquartet.engine.builtin import pytest_ragquartet_judge as judge_named
from pytest_ragquartet.errors import RowError
from pytest_ragquartet.tasks import ReadAnswer

TASK = ReadAnswer("How long do returns take?", GOOD)


def ask(name, task=TASK, times=1):
    """Straight to the judge, to see a fault as the engine gets it."""

    async def asking():
        llm = judge_named(name)
        llm.start()
        try:
            return [llm.parse(task, await llm.send(task, 4000)) for _ in range(times)]
        finally:
            await llm.close()

    return asyncio.run(asking())


def fault(name, task=TASK):
    with pytest.raises(RowError) as caught:
        ask(name, task)
    return caught.value


def completion(value, finish_reason="stop", prompt_tokens=100, **message):
    text = value if isinstance(value, str) else json.dumps(value)
    choice = {"finish_reason": finish_reason, "message": {"content": text, **message}}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 10}
    return Raw(200, {"choices": [choice], "usage": usage})


def answer_as_openai(server, refuse=lambda request: None, prompt_tokens=lambda prompt: 100):
    """`refuse(request)` may return a response to send instead."""

    def tamper(*_):
        request = server.current.request
        system, prompt = (turn["content"] for turn in request["messages"])
        return refuse(request) or completion(
            by_rule(prompt), prompt_tokens=prompt_tokens(system + prompt)
        )

    server.tamper = tamper


class ProviderHandler(Handler):
    """Keeps the bytes of each body, which AWS signs, and mints Google's tokens at /token."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path != "/token":
            self.server.bodies.append(body)
            self.rfile = io.BytesIO(body)
            super().do_POST()
            return
        status, token = self.server.mint()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(token).encode())
