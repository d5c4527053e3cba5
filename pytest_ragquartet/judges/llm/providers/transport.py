"""What every provider's transport does: post one request through an SDK's client."""

import contextlib
import re
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_ragquartet.errors import BadReply, JudgeBusy, RowError
from pytest_ragquartet.judges.llm.providers import http_errors
from pytest_ragquartet.judges.llm.providers.private_copies import private_copy
from pytest_ragquartet.protocols import Reply
from pytest_ragquartet.redaction import redacted_line, secrets_in

if TYPE_CHECKING:
    import httpx2
else:
    httpx2 = private_copy("httpx2")
    # Now, since httpx2 would import it during the first request, and block the event loop.
    private_copy("httpcore2")

# The engine owns retries, deadlines and concurrency.
_TIMEOUT = httpx2.Timeout(None, connect=5)
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=None)


class Transport(ABC):
    """Environment variables are read only when it is created."""

    # The two SDKs have the same shape, but no class in common.
    sdk: Any
    sdk_error: ClassVar[type[Exception]]
    path: ClassVar[str]
    post_options: ClassVar[dict[str, Any]] = {}
    official_host: ClassVar[str]
    # For messages: what the user should check.
    credentials: ClassVar[str]
    url_variable: ClassVar[str]

    def __init__(self, judge: str, model: str) -> None:
        self._judge = judge
        self._model = model
        self._http: httpx2.AsyncClient = self.sdk.DefaultAsyncHttpxClient(limits=_LIMITS)
        not_a_url = http_errors.unusable(
            judge, f"{self.url_variable} is not a URL. Set it to a URL, or unset it."
        )
        try:
            self._client = self._connect(http_client=self._http, max_retries=0, timeout=_TIMEOUT)
        except httpx2.InvalidURL:
            raise not_a_url from None
        url: httpx2.URL = self._client.base_url
        if url.scheme not in ("http", "https") or not url.host:
            raise not_a_url
        self._address = url.netloc.decode()
        self._official = bool(re.fullmatch(self.official_host, self._address))
        key: str = getattr(self._client, "api_key", None) or ""
        if not key.isascii() or not key.isprintable() or key != key.strip():
            cure = f"Check {self.credentials} for a line break or a stray character."
            raise http_errors.unusable(judge, cure)
        self._secrets = [key, url.username, url.password, *secrets_in(self._client.default_headers)]

    @abstractmethod
    def _connect(self, **options: Any) -> Any:
        """The SDK's client, or `JudgeUnavailable`."""

    @abstractmethod
    def _body(
        self, system: str, message: str, schema: dict[str, Any], max_tokens: int
    ) -> dict[str, Any]: ...

    @abstractmethod
    def _read(self, body: Any) -> tuple[str, str, int, int]:
        """The stop reason, the text, and the tokens in and out."""

    async def _post(self, body: dict[str, Any]) -> httpx2.Response:
        # The SDKs' typed methods are slower, and do not validate the reply anyway.
        response: httpx2.Response = await self._client.post(
            self.path, body=body, cast_to=httpx2.Response, options=self.post_options
        )
        return response

    async def complete(
        self, *, system: str, message: str, schema: dict[str, Any], max_tokens: int
    ) -> Reply:
        """The reply's content is its stop reason and its text."""
        try:
            response = await self._post(self._body(system, message, schema, max_tokens))
        except self.sdk.APIStatusError as error:
            raise self._error_for(error.response) from None
        # OpenAI's SDK passes on whatever the HTTP library did not wrap, such as a TLS error.
        except (self.sdk.APIConnectionError, OSError) as error:
            cause = self._shown(repr(_root_cause(error)), getattr(error, "request", None))
            raise JudgeBusy(f"the connection to {self._address} failed with {cause}") from None
        except self.sdk_error as error:
            said = f"The SDK said: {self._shown(str(error))}"
            raise http_errors.unusable(self._judge, f"Check {self.credentials}.", said) from None
        try:
            stop_reason, text, input_tokens, output_tokens = self._read(response.json())
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
            raise BadReply(f"{self._address} sent something other than a model's reply") from None
        if stop_reason == "max_tokens" and 0 < output_tokens < max_tokens and not self._official:
            stop_reason = "out_of_room"
        return Reply((stop_reason, text), input_tokens, output_tokens, self._official)

    def _error_for(self, response: httpx2.Response) -> RowError:
        message = self._shown(_message_of(response), response.request)
        return http_errors.classify_error(
            response,
            judge=self._judge,
            said=f"{self._address} answered {response.status_code}: {message}",
            credentials=self.credentials,
            url_variable=self.url_variable,
        )

    def _shown(self, text: str, request: httpx2.Request | None = None) -> str:
        # A token that was renewed during the run is found only in the request's headers.
        return redacted_line(
            text, [*self._secrets, *secrets_in(request.headers if request else {})]
        )

    async def close(self) -> None:
        await self._client.close()


def tokens(body: Any, *fields: str) -> int:
    """The sum of these fields of the usage, any of which a server may leave out."""
    usage = body.get("usage") or {}
    return sum(max(0, int(usage.get(field) or 0)) for field in fields)


def _root_cause(error: BaseException) -> BaseException:
    if isinstance(error, BaseExceptionGroup):
        return _root_cause(error.exceptions[0])
    return _root_cause(error.__cause__) if error.__cause__ else error


def _message_of(response: httpx2.Response) -> str:
    with contextlib.suppress(AttributeError, LookupError, TypeError, ValueError, RecursionError):
        body = response.json()
        # Google wraps the error in a list, and AWS does not wrap it at all.
        body = body[0] if isinstance(body, list) else body
        error = body.get("error", body)
        return error if isinstance(error, str) else str(error["message"])
    return response.text
