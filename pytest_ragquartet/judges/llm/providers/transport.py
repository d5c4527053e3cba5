"""What every provider's transport does: post one request through an SDK's client."""

import contextlib
import re
import ssl
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_ragquartet.errors import BadReply, JudgeBusy, RowError, RunStopped
from pytest_ragquartet.judges.llm.providers import Provider, Question, http_errors
from pytest_ragquartet.judges.llm.providers.private_copies import private_copy
from pytest_ragquartet.protocols import Reply
from pytest_ragquartet.redaction import redacted_line, secrets_in

if TYPE_CHECKING:
    import httpx2 as httpx2
else:
    httpx2 = private_copy("httpx2")
    # Now, since httpx2 would import it during the first request, and block the event loop.
    private_copy("httpcore2")

# The engine owns retries, deadlines and concurrency.
_TIMEOUT = httpx2.Timeout(None, connect=5)
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
_PROXIES = "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY"


class Transport(ABC):
    """Environment variables are read only when it is created."""

    # The two SDKs have the same shape, but no class in common.
    sdk: Any
    sdk_error: ClassVar[type[Exception]]
    path: ClassVar[str]

    def __init__(self, judge: str, provider: Provider, model: str) -> None:
        self._judge = judge
        self._provider = provider
        self._model = model
        # `_connect` may add to these two.
        self._post_options: dict[str, Any] = {}
        self._secrets: list[str] = []
        self._http = self._http_client()
        not_a_url = http_errors.unusable(
            judge, f"{provider.url_variable} is not a URL. Set it to a URL, or unset it."
        )
        try:
            self._client = self._connect(http_client=self._http, max_retries=0, timeout=_TIMEOUT)
        except httpx2.InvalidURL:
            raise not_a_url from None
        url: httpx2.URL = self._client.base_url
        if url.scheme not in ("http", "https") or not url.host:
            raise not_a_url
        self._address = url.netloc.decode()
        self._official = bool(re.fullmatch(provider.official_host, self._address))
        key: str = getattr(self._client, "api_key", None) or ""
        if not key.isascii() or not key.isprintable() or key != key.strip():
            cure = f"Check {self._provider.credentials} for a line break or a stray character."
            raise http_errors.unusable(judge, cure)
        self._secrets += [key, url.username, url.password]
        self._secrets += secrets_in(self._client.default_headers)

    def _http_client(self) -> httpx2.AsyncClient:
        try:
            # A redirect would take the row's text, and a key in a header of its own, to any host.
            client: httpx2.AsyncClient = self.sdk.DefaultAsyncHttpxClient(
                limits=_LIMITS, follow_redirects=False
            )
        except ImportError as error:
            if "socks" not in str(error).lower():
                raise
            cure = f"{_PROXIES} names a SOCKS proxy, which needs a library: pip install socksio"
        # The error's own text may hold the proxy's password.
        except (ValueError, httpx2.InvalidURL):
            cure = f"Check that {_PROXIES} is a URL that starts with http, https or socks5."
        except OSError:
            cure = "Check that SSL_CERT_FILE names a file of certificates in PEM format."
        else:
            return client
        raise RunStopped(str(http_errors.unusable(self._judge, cure)))

    @abstractmethod
    def _connect(self, **options: Any) -> Any:
        """The SDK's client, or `JudgeUnavailable`."""

    @abstractmethod
    def _body(self, question: Question) -> dict[str, Any]: ...

    @abstractmethod
    def _read(self, body: Any) -> tuple[str, str, int, int]:
        """The stop reason, the text, and the tokens in and out."""

    async def _post(self, body: dict[str, Any]) -> httpx2.Response:
        # The SDKs' typed methods are slower, and do not validate the reply anyway.
        response: httpx2.Response = await self._client.post(
            self.path, body=body, cast_to=httpx2.Response, options=self._post_options
        )
        return response

    async def _send(self, question: Question) -> httpx2.Response:
        return await self._post(self._body(question))

    async def knows_key_and_model(self) -> bool:
        """True if the provider says so for free."""
        return False

    def note_reply_off_schema(self) -> None:  # noqa: B027
        """A whole reply did not fit the schema, so the server may not pass schemas on."""

    async def complete(self, question: Question) -> Reply:
        """The reply's content is its stop reason and its text."""
        try:
            response = await self._send(question)
        except self.sdk.APIStatusError as error:
            raise self._error_for(error.response) from None
        # OpenAI's SDK passes on whatever the HTTP library did not wrap, such as a TLS error.
        except (self.sdk.APIConnectionError, OSError) as error:
            cause = _root_cause(error)
            shown = self._shown(repr(cause), getattr(error, "request", None))
            said = f"the connection to {self._address} failed with {shown}"
            if isinstance(cause, ssl.SSLCertVerificationError):
                cure = (
                    "Its server's certificate is not trusted. Set SSL_CERT_FILE to a file with the "
                    f"certificate of your authority, or check {self._provider.url_variable}."
                )
                raise http_errors.unusable(self._judge, cure, said) from None
            raise JudgeBusy(said) from None
        except self.sdk_error as error:
            said = f"The SDK said: {self._shown(str(error))}"
            cure = f"Check {self._provider.credentials}."
            raise http_errors.unusable(self._judge, cure, said) from None
        try:
            stop_reason, text, input_tokens, output_tokens = self._read(response.json())
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
            raise BadReply(f"{self._address} sent something other than a model's reply") from None
        is_short = 0 < output_tokens < question.max_tokens
        if stop_reason == "max_tokens" and is_short and not self._official:
            stop_reason = "out_of_room"
        return Reply((stop_reason, text), input_tokens, output_tokens, self._official)

    def _error_for(self, response: httpx2.Response) -> RowError:
        message = self._shown(_message_of(response), response.request)
        return http_errors.classify_error(
            response,
            judge=self._judge,
            said=f"{self._address} answered {response.status_code}: {message}",
            provider=self._provider,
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
    # The HTTP library drops the cause, but keeps it as the first argument.
    cause = error.__cause__ or next(iter(error.args), None)
    return _root_cause(cause) if isinstance(cause, BaseException) else error


def _message_of(response: httpx2.Response) -> str:
    with contextlib.suppress(AttributeError, LookupError, TypeError, ValueError, RecursionError):
        body = response.json()
        # Google wraps the error in a list, and AWS does not wrap it at all.
        body = body[0] if isinstance(body, list) else body
        error = body.get("error", body)
        if isinstance(error, str):
            return error
        # OpenRouter keeps the words of the model's own provider apart.
        return f"{error['message']} {(error.get('metadata') or {}).get('raw', '')}".rstrip()
    return response.text
