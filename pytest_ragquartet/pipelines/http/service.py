"""Sends a row's question to the endpoint, and says what went wrong if no output comes back."""

import json
import logging
import os
from contextvars import ContextVar
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from pytest_ragquartet.errors import RowError, RunStopped
from pytest_ragquartet.model import Case, Context, RagOutput
from pytest_ragquartet.pipelines.call_context import ServiceBusy
from pytest_ragquartet.pipelines.http.reply import read_reply
from pytest_ragquartet.pipelines.http.request import Request, build_request, read_variables
from pytest_ragquartet.pipelines.http.secrets import Secrets
from pytest_ragquartet.pipelines.shapes import WrongShape
from pytest_ragquartet.settings import Endpoint, Settings
from pytest_ragquartet.settings.pipeline import public_url
from pytest_ragquartet.text import shorten

MOST_BYTES = 16 * 2**20
# The caller owns the deadline of the whole call, and the number of calls.
_TIMEOUT = httpx2.Timeout(None, connect=5)
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
_BUSY = (429, 502, 503, 504)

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
            raise self._fault(f"answered {response.status_code}, but not in JSON {said}") from None
        if not response.is_success:
            raise self._refusal(response, body, secrets)
        try:
            output = read_reply(reply, self._endpoint, self._settings)
        except WrongShape as problem:
            raise self._fault(
                f"answered with {secrets.in_message(str(problem))}.\nSay where the parts are with "
                "answer, contexts and context_text in [tool.ragquartet.pipeline]."
            ) from None
        return _without_keys(output, secrets)

    def _fault(self, problem: str, kind: type[RowError] = RowError) -> RowError:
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
        # Each call is a task with its own context, so this needs no undoing.
        _is_our_request.set(True)
        body = bytearray()
        try:
            async with self._connected().stream(
                self._endpoint.method, request.url, headers=request.headers, content=request.content
            ) as response:
                async for part in response.aiter_bytes():
                    body += part
                    if len(body) > MOST_BYTES:
                        raise self._fault(f"answered with more than {MOST_BYTES >> 20} MiB.")
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            problem = f"cannot be reached: {_cause(error, secrets)}\nStart it, or mend its url."
            raise ServiceBusy(self._fault(problem, RunStopped)) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            raise ServiceBusy(
                self._fault(f"gave no whole reply: {_cause(error, secrets)}")
            ) from None
        return response, bytes(body)

    def _refusal(self, response: httpx2.Response, body: bytes, secrets: Secrets) -> Exception:
        status = f"answered {response.status_code} {_excerpt(response.reason_phrase, secrets)}"
        if response.has_redirect_location:
            place = _excerpt(public_url(response.headers["location"]), secrets)
            return self._fault(
                f"{status}, to {place}\nA redirect is not followed, as the request may hold a key. "
                "Put the right address in url."
            )
        fault = self._fault(f"{status}: {_excerpt(body.decode(errors='replace'), secrets)}")
        return ServiceBusy(fault) if response.status_code in _BUSY else fault

    async def close(self) -> None:
        if self._client is not None:
            await self._client.aclose()


def _excerpt(text: str, secrets: Secrets) -> str:
    """It is cut last, lest half of a secret survive."""
    return shorten(secrets.in_message(text), 300)


def _cause(error: BaseException, secrets: Secrets) -> str:
    return _excerpt(f"{type(error).__name__}: {error}".rstrip(": "), secrets)


def _without_keys(output: RagOutput, secrets: Secrets) -> RagOutput:
    def clean(text: object) -> str | None:
        return None if text is None else secrets.in_reply(str(text))

    return RagOutput(
        clean(output.answer),
        [Context(secrets.in_reply(c.text), clean(c.id), clean(c.doc_id)) for c in output.contexts],
    )
