"""A loopback stand-in for an LLM judge, for the benchmarks.

Speaks enough of the Anthropic Messages API (and of OpenAI embeddings) for real SDKs. A request
that carries a JSON schema gets a valid instance of it; any other request goes to the rules
file. Replies depend only on the request. They say nothing about quality.

Embeddings stand for a second provider: they are counted apart, and latency, limits, faults
and the key check do not apply to them. Streaming and chunked uploads are not supported.
"""

from __future__ import annotations

import argparse
import asyncio
import base64
import contextlib
import hashlib
import json
import math
import random
import runpy
import struct
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

FAULTS = ("garbage", "truncated", "drop", "hang", "500", "529")
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}
GARBAGE = "Purple ladders hum beneath the orchard"
EMBEDDING_SIZE = 1536
MAX_DEPTH = 12
ARRAY_ITEMS = 3  # so every tool finds three claims in an answer


@dataclass
class Reply:
    status: int
    body: Json
    headers: dict[str, str] = field(default_factory=dict)

    def encode(self) -> bytes:
        body = json.dumps(self.body).encode()
        headers = {"content-type": "application/json", "content-length": len(body), **self.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {self.status} Stub\r\n{lines}\r\n".encode() + body


@dataclass
class Stats:
    requests: int = 0
    embedding_requests: int = 0
    prompt_chars: int = 0
    peak_concurrency: int = 0
    faults: int = 0
    first_request_at: float | None = None  # on the monotonic clock, which processes share


def error(status: int, message: str, headers: dict[str, str] | None = None) -> Reply:
    detail = {"type": ERROR_TYPES[status], "message": message}
    return Reply(status, {"type": "error", "error": detail}, headers or {})


def synthesise(schema: Json, tag: str) -> Any:
    """Build an instance of `schema`. Strings carry `tag`, so follow-up prompts stay distinct."""

    def build(node: Json, index: int, depth: int) -> Any:
        if depth > MAX_DEPTH:
            return None
        if "$ref" in node:
            target = schema
            for part in node["$ref"].split("/")[1:]:
                target = target[part]
            return build(target, index, depth + 1)
        if "const" in node:
            return node["const"]
        if "enum" in node:
            return node["enum"][0]
        if options := node.get("anyOf") or node.get("oneOf") or node.get("allOf"):
            chosen = next((o for o in options if o.get("type") != "null"), options[0])
            return build(chosen, index, depth + 1)
        kind = node.get("type", "object" if "properties" in node else "string")
        if isinstance(kind, list):
            kind = next((k for k in kind if k != "null"), "null")
        if kind == "object":
            return {k: build(v, index, depth + 1) for k, v in node.get("properties", {}).items()}
        if kind == "array":
            count = min(max(ARRAY_ITEMS, node.get("minItems", 0)), node.get("maxItems", math.inf))
            return [build(node.get("items", {}), i, depth + 1) for i in range(count)]
        if kind in ("integer", "number"):
            return node.get("maximum", max(1, node.get("minimum", 1)))
        if kind == "string":
            return f"Point {index + 1} of reply {tag} is stated in the passage."
        return True if kind == "boolean" else None

    return build(schema, 0, 0)


def find_schema(request: Json) -> tuple[Json | None, str | None]:
    """Return the schema the reply must follow and, if it is a forced tool's, the tool's name."""
    choice = request.get("tool_choice")
    if choice and choice["type"] != "none" and (tools := request.get("tools")):
        tool = next((t for t in tools if t["name"] == choice.get("name")), tools[0])
        return tool["input_schema"], tool["name"]
    holder = (request.get("output_config") or {}).get("format") or request.get("output_format")
    return (holder or {}).get("schema"), None


def text_of(content: Any) -> str:
    """Flatten a system prompt, message list or content block to the text a model would read."""
    if isinstance(content, list):
        return "\n".join(text_of(part) for part in content)
    if isinstance(content, dict):
        if "input" in content:
            return json.dumps(content["input"])
        return text_of(content.get("text") or content.get("content"))
    return content or ""


def anthropic_body(value: Any, tool: str | None, fault: str | None, tag: str) -> Json:
    text = value if isinstance(value, str) else json.dumps(value)
    stop = "tool_use" if tool else "end_turn"
    block: Json = {"type": "text", "text": text}
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{tag}", "name": tool, "input": value}
    if fault == "truncated":
        stop = "max_tokens"
        block["input" if tool else "text"] = {} if tool else text[: len(text) // 2]
    elif fault == "garbage":
        stop, block = "end_turn", {"type": "text", "text": GARBAGE}
    return {"type": "message", "role": "assistant", "content": [block], "stop_reason": stop}


def embeddings(request: Json) -> Reply:
    """Vectors seeded by the text, any two of which have a cosine of about 0.92."""
    texts = request["input"] if isinstance(request["input"], list) else [request["input"]]
    data = []
    for index, text in enumerate(texts):
        noise = hashlib.shake_128(str(text).encode()).digest(EMBEDDING_SIZE)
        vector: Any = [(128 + byte) / 10_000 for byte in noise]
        if request.get("encoding_format") == "base64":
            vector = base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
        data.append({"object": "embedding", "index": index, "embedding": vector})
    usage = {"prompt_tokens": 1, "total_tokens": 1}
    return Reply(200, {"object": "list", "model": request["model"], "data": data, "usage": usage})


class Stub:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        rules = runpy.run_path(str(options.rules)) if options.rules else {}
        self.text_rule: Callable[[str, str, int], str | None] | None = rules.get("reply")
        self.adjust_rule: Callable[[Any, str], Any] | None = rules.get("adjust")
        self.in_flight = 0
        self.stats = Stats()
        self.attempts: Counter[str] = Counter()

    def pick_fault(self, tag: str) -> str | None:
        """Seeded by body and attempt, so arrival order does not matter and a retry rolls again."""
        if not self.options.fault:
            return None
        kind, rate = self.options.fault
        self.attempts[tag] += 1
        if random.Random(f"{tag}:{self.attempts[tag]}").random() >= rate:
            return None
        self.stats.faults += 1
        return str(kind)

    def answer(self, schema: Json | None, prompt: str, tag: str) -> Any:
        if schema is not None:
            value = synthesise(schema, tag)
            return self.adjust_rule(value, prompt) if self.adjust_rule else value
        text = self.text_rule(prompt, tag, ARRAY_ITEMS) if self.text_rule else None
        return "OK" if text is None else text

    async def judge(
        self, headers: dict[str, str], raw: bytes, reader: asyncio.StreamReader
    ) -> Reply | None:
        """Answer one judge request. None means: close the connection without a reply."""
        options, stats = self.options, self.stats
        request = json.loads(raw)
        schema, tool = find_schema(request)
        prompt = text_of(request.get("system")) + text_of(request["messages"])
        chars = len(prompt) + (len(json.dumps(schema, separators=(",", ":"))) if schema else 0)
        tag = hashlib.sha256(raw).hexdigest()[:12]
        stats.prompt_chars += chars

        if options.require_key and headers.get("x-api-key") != options.require_key:
            return error(401, "invalid x-api-key")
        if request.get("stream"):
            return error(400, "the stub does not stream")
        if options.max_concurrent and self.in_flight >= options.max_concurrent:
            return error(429, "too many concurrent requests", {"retry-after": "1"})
        fault = self.pick_fault(tag)
        if fault in ("500", "529"):
            return error(int(fault), "injected")

        self.in_flight += 1
        stats.peak_concurrency = max(stats.peak_concurrency, self.in_flight)
        try:
            if fault == "hang":
                await reader.read()  # until the client gives up
            elif options.latency:
                await asyncio.sleep(options.latency)
        finally:
            self.in_flight -= 1
        if fault in ("drop", "hang"):
            return None

        value = self.answer(schema, prompt, tag)
        body = anthropic_body(value, tool, fault, tag)
        usage = {"input_tokens": chars // 4, "output_tokens": len(str(value)) // 4}
        body |= {"id": f"msg_{tag}", "model": request["model"], "usage": usage}
        return Reply(200, body, {"request-id": f"req_{tag}"})

    async def model(self, headers: dict[str, str], name: str) -> Reply:
        """A model's description. Nothing is generated, so it takes a fifth of a reply's time."""
        if self.options.require_key and headers.get("x-api-key") != self.options.require_key:
            return error(401, "invalid x-api-key")
        await asyncio.sleep(self.options.latency / 5)
        return Reply(200, {"type": "model", "id": name})

    async def dispatch(self, reader: asyncio.StreamReader) -> Reply | None:
        start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")
        pairs = (line.partition(":") for line in lines if line)
        headers = {name.lower(): value.strip() for name, _, value in pairs}
        raw = await reader.readexactly(int(headers.get("content-length", 0)))
        method, target, _ = start.split(" ", 2)
        route = f"{method} {target.partition('?')[0]}"
        stats = self.stats
        if route == "GET /stats":
            return Reply(200, asdict(stats))
        if route.startswith("GET /v1/models/"):
            return await self.model(headers, route.rpartition("/")[2])
        if route == "POST /v1/embeddings":
            stats.embedding_requests += 1
            return embeddings(json.loads(raw))
        if route != "POST /v1/messages":
            return error(404, f"no route for {route}")
        stats.requests += 1
        stats.first_request_at = stats.first_request_at or time.monotonic()
        try:
            return await self.judge(headers, raw, reader)
        except (ValueError, KeyError, TypeError, AttributeError) as problem:
            return error(400, repr(problem))

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(EOFError, ConnectionError):
            while reply := await self.dispatch(reader):
                writer.write(reply.encode())
                await writer.drain()


def parse_fault(text: str) -> tuple[str, float]:
    kind, _, rate = text.partition(":")
    if kind not in FAULTS or not 0 <= float(rate) <= 1:
        raise argparse.ArgumentTypeError(f"want KIND:RATE, KIND in {FAULTS}, RATE from 0 to 1")
    return kind, float(rate)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--port", type=int, default=0, help="0 picks a free one; the URL is the first line printed")
    add("--latency", type=float, default=0.0, metavar="SECONDS")
    add("--max-concurrent", type=int, default=0, metavar="N", help="429 past N requests in flight")
    add("--fault", type=parse_fault, metavar="KIND:RATE")
    add("--require-key", metavar="KEY", help="401 for any other key")
    add("--rules", type=Path, help="file defining reply(prompt, tag, items), adjust(value, prompt)")
    options = parser.parse_args()
    stub = Stub(options)
    server = await asyncio.start_server(stub.serve, "127.0.0.1", options.port, backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main())
