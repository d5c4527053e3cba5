"""Sends a row's question to the endpoint and reads the reply, or says what went wrong."""

import json
import logging
import os
from collections.abc import Mapping
from contextvars import ContextVar
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx2
import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.visitor import TreeInterpreter

from pytest_ragquartet.errors import RowError, RunStopped
from pytest_ragquartet.model import Case, Context, RagOutput
from pytest_ragquartet.pipelines.call_context import ServiceBusy
from pytest_ragquartet.pipelines.http.request import Request, Secrets, build_request, read_variables
from pytest_ragquartet.pipelines.output import RawOutput, WrongShape, kind_of, split_result
from pytest_ragquartet.settings import Endpoint, Settings
from pytest_ragquartet.settings.pipeline import public_url
from pytest_ragquartet.text import shorten

MAX_BYTES = 16 * 2**20
# `PipelineCaller` limits the time of the whole call, and the number of calls.
_TIMEOUT = httpx2.Timeout(None, connect=5)
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=None)

# The library logs each URL, and pytest shows the log of a test that fails.
_is_our_request: ContextVar[bool] = ContextVar("ragquartet_request", default=False)
logging.getLogger("httpx2").addFilter(lambda _: not _is_our_request.get())


class Service:
    def __init__(self, endpoint: Endpoint, settings: Settings) -> None:
        self._endpoint = endpoint
        self._settings = settings
        self._client: httpx2.AsyncClient | None = None

    async def ask(self, question: str, case: Case) -> RagOutput:
        """The environment is read each time, so a fixture may start the service and set its URL."""
        variables = read_variables(self._endpoint, os.environ)
        request = build_request(self._endpoint, case, variables)
        secrets = Secrets(self._endpoint, request, variables)
        response, body = await self._exchange(request, secrets)
        try:
            reply = json.loads(body) if response.is_success else None
        except (ValueError, RecursionError):
            kind = response.headers.get("content-type", "no content type")
            said = _excerpt(f"({kind}): {body.decode(errors='replace')}", secrets)
            raise self._error(f"answered {response.status_code}, but not in JSON {said}") from None
        if not response.is_success:
            raise self._status_error(response, body, secrets)
        try:
            output = read_reply(reply, self._endpoint, self._settings)
        except WrongShape as problem:
            raise self._error(
                f"answered with {secrets.in_message(str(problem))}.\nSay where the parts are with "
                "answer, contexts and context_text in [tool.ragquartet.pipeline]."
            ) from None
        hide = secrets.in_reply
        contexts = [Context(**hide(vars(context))) for context in output.contexts]
        return RagOutput(
            hide(output.answer), contexts, hide(output.metadata), hide(output.searches)
        )

    def _error(self, problem: str, kind: type[RowError] = RowError) -> RowError:
        return kind(f"{self._endpoint.name} {problem}")

    def _connected(self) -> httpx2.AsyncClient:
        if self._client is None:
            # A session's cookie would make one conversation of all the rows.
            no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
            self._client = httpx2.AsyncClient(
                timeout=_TIMEOUT, limits=_LIMITS, cookies=no_cookies, follow_redirects=False
            )
        return self._client

    async def _exchange(self, request: Request, secrets: Secrets) -> tuple[httpx2.Response, bytes]:
        # Each call is a task with its own context, so this need not be reset.
        _is_our_request.set(True)
        body = bytearray()
        try:
            async with self._connected().stream(
                self._endpoint.method, request.url, headers=request.headers, content=request.content
            ) as response:
                async for part in response.aiter_bytes():
                    body += part
                    if len(body) > MAX_BYTES:
                        raise self._error(f"answered with more than {MAX_BYTES >> 20} MiB.")
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            problem = f"cannot be reached: {_cause(error, secrets)}\nStart it, or correct its url."
            raise self._error(problem, RunStopped) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            problem = f"gave an incomplete reply: {_cause(error, secrets)}"
            raise self._error(problem, ServiceBusy) from None
        return response, bytes(body)

    def _status_error(self, response: httpx2.Response, body: bytes, secrets: Secrets) -> Exception:
        status = f"answered {response.status_code} {_excerpt(response.reason_phrase, secrets)}"
        if response.has_redirect_location:
            place = _excerpt(public_url(response.headers["location"]), secrets)
            return self._error(
                f"{status}, to {place}\nA redirect is not followed, as the request may hold a key. "
                "Put the right address in url."
            )
        said = f"{status}: {_excerpt(body.decode(errors='replace'), secrets)}"
        return self._error(said, ServiceBusy if response.status_code == 429 else RowError)

    async def close(self) -> None:
        if self._client is not None:
            await self._client.aclose()


def _excerpt(text: str, secrets: Secrets) -> str:
    """Hides secrets before it shortens the text, so that no part of a secret is left."""
    return shorten(secrets.in_message(text), 300)


def _cause(error: BaseException, secrets: Secrets) -> str:
    return _excerpt(f"{type(error).__name__}: {error}".rstrip(": "), secrets)


class _Search(TreeInterpreter):
    """Notes which keys it looks for, because `hits[*].misspelt` gives `[]` and no error."""

    def __init__(self) -> None:
        super().__init__()
        self.read: list[tuple[object, str]] = []
        self.missing: dict[str, object] = {}

    def visit_field(self, node: Any, value: Any) -> Any:
        result = value.get(node["value"]) if isinstance(value, dict) else None
        if result is None:
            self.missing.setdefault(node["value"], value)
        else:
            self.read.append((value, node["value"]))
        return result


def _pick(setting: str, expression: str, value: object) -> Any:
    search, tree = _Search(), jmespath.compile(expression).parsed
    try:
        result = search.visit(tree, value)
    except (JMESPathError, TypeError) as error:
        reason = getattr(error, "function_name", None)
        step = f"{reason}()" if reason else "one of its steps"
        raise WrongShape(f'a value that {setting} = "{expression}" cannot use in {step}') from None
    found = {key for _, key in search.read}
    absent = [(key, owner) for key, owner in search.missing.items() if key not in found]
    # `a || b` says that a key may be absent.
    is_wrong_key = result == [] and absent and tree["type"] != "or_expression"
    if result is None or is_wrong_key:
        key, owner = absent[0] if absent else (None, value)
        place = f'there is no "{key}" in' if key else "it is"
        raise WrongShape(f'nothing for {setting} = "{expression}": {place} {kind_of(owner)}')
    return result


def read_reply(reply: object, endpoint: Endpoint, settings: Settings) -> RagOutput:
    """A part that has no expression is found as in a Python pipeline's result."""
    answer, chunks, metadata = usual = split_result(reply)
    if endpoint.contexts:
        chunks = _pick("contexts", endpoint.contexts, reply)
    elif chunks is None:
        raise WrongShape(f'no "contexts", in {kind_of(reply)}')
    if endpoint.answer:
        answer = _pick("answer", endpoint.answer, reply)
    elif answer is None and settings.metrics is None:
        raise WrongShape(
            f'no "answer", in {kind_of(reply)}. To score a retriever alone, set '
            'metrics = ["context_precision", "context_recall"]'
        )
    read: set[str] = set()
    for expression, unused in ((endpoint.answer, usual.answer), (endpoint.contexts, usual.chunks)):
        if expression and isinstance(reply, dict):
            # With an expression, a key such as "result" is no longer the answer.
            metadata = {**metadata, **{k: v for k, v in reply.items() if v is unused}}
            read |= _keys_read(reply, expression)
    metadata = {key: value for key, value in metadata.items() if key not in read}
    if isinstance(chunks, list):
        chunks = _with_picked_fields(chunks, endpoint)
    return RawOutput(answer, chunks, metadata).checked(settings.doc_id_field)


def _keys_read(reply: dict[str, Any], expression: str) -> set[str]:
    """The top-level keys that a valid expression reads."""
    search = _Search()
    result = search.visit(jmespath.compile(expression).parsed, reply)
    # `*` and `values(@)` reach a top-level value without naming its key.
    reached = [owner for owner, _ in search.read] + (result if isinstance(result, list) else [])
    unnamed = {key for key, value in reply.items() if any(value is each for each in reached)}
    return unnamed | {key for owner, key in search.read if owner is reply}


def _pick_each(name: str, expression: str, chunks: list[Any]) -> list[Any]:
    """Some chunks may lack an id. If all of them do, the expression is reported as wrong."""
    found, errors = [], []
    for chunk in chunks:
        try:
            found.append(_pick(f"context_{name}", expression, chunk))
        except WrongShape as error:
            found.append(None)
            errors.append(error)
    if errors and (name == "text" or len(errors) == len(chunks)):
        raise errors[0]
    return found


def _with_picked_fields(chunks: list[Any], endpoint: Endpoint) -> list[Any]:
    expressions = {
        "text": endpoint.context_text,
        "id": endpoint.context_id,
        "doc_id": endpoint.context_doc_id,
    }
    picked = {name: _pick_each(name, path, chunks) for name, path in expressions.items() if path}
    if not picked:
        return chunks
    return [
        {
            **(chunk if isinstance(chunk, Mapping) else {"text": chunk}),
            **{name: values[at] for name, values in picked.items()},
        }
        for at, chunk in enumerate(chunks)
    ]
