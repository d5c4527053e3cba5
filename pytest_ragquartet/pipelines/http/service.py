"""Sends a row's question to the endpoint and reads the reply, or says what went wrong."""

import json
import logging
import os
from contextvars import ContextVar
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from pytest_ragquartet.errors import RowError, RunStopped
from pytest_ragquartet.model import Case, Context, RagOutput
from pytest_ragquartet.pipelines.call_context import ServiceBusy
from pytest_ragquartet.pipelines.http.events import read_events
from pytest_ragquartet.pipelines.http.reply import read_reply, read_stream
from pytest_ragquartet.pipelines.http.request import Request, Secrets, build_request, read_variables
from pytest_ragquartet.pipelines.output import WrongShape
from pytest_ragquartet.pipelines.streams import StreamFailed, UnclearText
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
        if not response.is_success:
            raise self._status_error(response, body, secrets)
        try:
            output = self._read(response, body, secrets, question)
        except StreamFailed as fault:
            quote = f": {_excerpt(fault.quote, secrets)}" if fault.quote else "."
            raise self._error(
                f"answered with a stream that {fault}{quote}\n"
                "No part of it is scored. Look for the cause in the service and its log."
            ) from None
        except UnclearText as problem:
            raise self._error(
                f"answered with {secrets.in_message(str(problem))}.\n"
                "In [tool.ragquartet.pipeline], "
                'say where the text is with answer, or set stream_answer to "join" (each event '
                'has new text) or "last" (the last one has all of it).'
            ) from None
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

    def _read(
        self, response: httpx2.Response, body: bytes, secrets: Secrets, question: str
    ) -> RagOutput:
        kind = response.headers.get("content-type", "no content type")
        if events := read_events(kind, body):
            return read_stream(events, self._endpoint, self._settings, question)
        try:
            reply = json.loads(body)
        except (ValueError, RecursionError):
            said = _excerpt(f"({kind}): {body.decode(errors='replace')}", secrets)
            raise self._error(
                f"answered {response.status_code}, but not in JSON {said}\nIf it is a stream, its "
                "content type must be text/event-stream or application/x-ndjson."
            ) from None
        return read_reply(reply, self._endpoint, self._settings, question)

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
