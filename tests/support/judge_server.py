"""A loopback stand-in for the Messages API. It follows simple rules, and is no model."""

import json
import re
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from stub_rules import blocks


@dataclass
class Raw:
    """An HTTP response as it is. No body means that the connection is dropped."""

    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)


def message(value, stop_reason="end_turn", before=()):
    text = value if isinstance(value, str) else json.dumps(value)
    content = [*before, {"type": "text", "text": text}]
    usage = {"input_tokens": 100, "output_tokens": 10}
    return Raw(200, {"content": content, "stop_reason": stop_reason, "usage": usage})


def api_error(status, text="no", headers=None, **error):
    body = {"type": "error", "error": {"type": "api_error", "message": text, **error}}
    return Raw(status, body, {"retry-after": "0"} if headers is None else headers)


def reading(answer):
    """Each sentence is a claim, but for one with "Sorry". An answer with "Well," dodges."""
    sentences = re.split(r"(?<=\.)\s+", answer.strip())
    claims = [sentence for sentence in sentences if "Sorry" not in sentence]
    stance = "declined" if not claims else "partial" if claims != sentences else "answered"
    relevance = "slight" if not claims or "Well," in answer else "full"
    return {
        "explanation": "By rule.",
        "stance": stance,
        "relevance": relevance,
        "claims": [f"<m>{claim}</m>" for claim in claims],
        "asks_nothing": False,
    }


def verdicts(claims, passages):
    """A claim is supported where it occurs, and contradicted where it does with other digits."""

    def ruling(claim):
        for number, passage in enumerate(passages, 1):
            if claim in passage:
                return {"passage": number, "quote": claim, "verdict": "supported"}
            if found := re.search(re.sub(r"\d+", r"\\d+", re.escape(claim)), passage):
                return {"passage": number, "quote": found[0], "verdict": "contradicted"}
        return {"passage": 0, "quote": "", "verdict": "unsupported"}

    return {
        "verdicts": [
            {"claim": number, "explanation": "By rule.", **ruling(claim)}
            for number, claim in enumerate(claims, 1)
        ],
        "stated": [],
    }


def coverage(reference, passages):
    """A passage is useful if a claim occurs in it."""
    claims = [re.sub("</?m>", "", claim) for claim in reading(reference)["claims"]]
    ruled = zip(claims, verdicts(claims, passages)["verdicts"], strict=True)
    useful = [any(claim in passage for claim in claims) for passage in passages]
    return {
        "reference_declines": not claims,
        "claims": [
            {"text": text, **{name: ruling[name] for name in ruling if name != "claim"}}
            for text, ruling in ruled
        ],
        "passages": [
            {"passage": number, "explanation": "By rule.", "useful": is_useful}
            for number, is_useful in enumerate(useful, 1)
        ],
    }


def agreement(references, answer):
    """Right if it has the last word of a reference."""
    if any(each.rstrip(".").split()[-1].lower() in answer.lower() for each in references):
        return {"explanation": "They agree.", "level": "same"}
    return {"explanation": "The answer gives something else.", "level": "contradicts"}


def criteria_verdicts(criteria, answer):
    """The answer must have the quoted words, or lack them after "never". With none, who knows."""

    def verdict(criterion):
        if not (words := re.search(r"'(.+)'", criterion)):
            return "undecidable"
        return "met" if (words[1] in answer) != ("never" in criterion.lower()) else "unmet"

    return {
        "verdicts": [
            {"criterion": number, "explanation": "By rule.", "verdict": verdict(criterion)}
            for number, criterion in enumerate(criteria, 1)
        ]
    }


def by_rule(prompt):
    if criteria := blocks(prompt, "criterion"):
        return criteria_verdicts(criteria, "".join(blocks(prompt, "answer")))
    if (references := blocks(prompt, "reference")) and (answer := blocks(prompt, "answer")):
        return agreement(references, *answer)
    if reference := blocks(prompt, "reference"):
        return coverage(*reference, blocks(prompt, "passage"))
    if passages := blocks(prompt, "passage"):
        return verdicts(blocks(prompt, "claim"), passages)
    return reading("".join(blocks(prompt, "answer")))


class LoopbackServer(ThreadingHTTPServer):
    """Serves from the moment that it is made, until `stop`."""

    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """Some tests make the client give up."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()


class JudgeServer(LoopbackServer):
    """Set `tamper(value, prompt)` to return another value, or a `Raw` response."""

    def __init__(self):
        super().__init__(Handler)
        # Its `request` is the one that this thread is answering.
        self.current = threading.local()
        self.headers = []
        self.paths = []
        # The requests for a model's description. Like many gateways, it has none by default.
        self.probes, self.probe_status = [], 404
        self.in_flight = self.peak = 0
        self.changed = threading.Condition()
        self.tamper = lambda value, prompt: value

    @property
    def prompts(self):
        return [request["messages"][0]["content"] for request in self.requests]

    def reply_first(self, *replies):
        waiting = list(replies)
        self.tamper = lambda value, prompt: waiting.pop(0) if waiting else value

    def always(self, reply):
        self.tamper = lambda value, prompt: reply

    def wait_until(self, condition, timeout=20):
        with self.changed:
            return self.changed.wait_for(condition, timeout)

    def hold_until(self, peak):
        """Answer nothing until so many requests have been in flight at once."""

        def held(value, prompt):
            return value if self.wait_until(lambda: self.peak >= peak) else api_error(401)

        self.tamper = held

    def hang(self):
        self.stopped.wait()
        return Raw()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.probes.append(self.path)
        self.send_response(self.server.probe_status)
        self.end_headers()
        self.wfile.write(b'{"type": "model"}')

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.current.request = request
        with self.server.changed:
            self.server.requests.append(request)
            self.server.in_flight += 1
            self.server.peak = max(self.server.peak, self.server.in_flight)
            self.server.changed.notify_all()
        self.server.headers.append(self.headers)
        self.server.paths.append(self.path)
        prompt = request["messages"][0]["content"]
        reply = self.server.tamper(by_rule(prompt), prompt)
        with self.server.changed:
            self.server.in_flight -= 1
        raw = reply if isinstance(reply, Raw) else message(reply)
        if raw.body is None:
            return
        is_text = isinstance(raw.body, str)
        body = (raw.body if is_text else json.dumps(raw.body)).encode()
        self.send_response(raw.status)
        kind = "text/html" if is_text else "application/json"
        for name, value in {"content-type": kind, **raw.headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
