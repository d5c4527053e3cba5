"""A user's RAG service, on loopback."""

import json
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler

import uvicorn
from judge_server import LoopbackServer, Raw
from project import GOOD, PAGES

HEALTHY = {"answer": GOOD, "contexts": [{"id": "returns", "text": PAGES["returns"]}]}


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: object


class RagService(LoopbackServer):
    """`reply` is a JSON value, a `Raw` response, or a function of the request that gives one."""

    def __init__(self):
        super().__init__(_Handler)
        self.reply = HEALTHY


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Received(self.command, self.path, self.headers, json.loads(sent or "null"))
        self.server.requests.append(request)
        reply = self.server.reply(request) if callable(self.server.reply) else self.server.reply
        raw = reply if isinstance(reply, Raw) else Raw(200, reply)
        if raw.body is None:
            self.close_connection = True
            return
        body = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        self.send_response(raw.status)
        for name, value in {"content-length": len(body), **raw.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *args):
        pass


@contextmanager
def served(app):
    """Runs an ASGI app under uvicorn, and gives its URL."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=[[listening]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(10)
