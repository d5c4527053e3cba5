"""Teaches the loopback stand-in the other providers' routes. It is still no model."""

import io
import json

from judge_server import Handler, Raw, by_rule


def completion(value, finish_reason="stop", prompt_tokens=100, **message):
    text = value if isinstance(value, str) else json.dumps(value)
    choice = {"finish_reason": finish_reason, "message": {"content": text, **message}}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 10}
    return Raw(200, {"choices": [choice], "usage": usage})


def answer_as_openai(server, refuse=lambda request: None, prompt_tokens=lambda prompt: 100):
    """For one row at a time. `refuse(request)` may return a response to send instead."""

    def tamper(*_):
        request = server.requests[-1]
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
