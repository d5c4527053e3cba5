"""One request through the Anthropic SDK, with its faults sorted by what can be done about them."""

import contextlib
from typing import Any

import anthropic

from pytest_ragquartet.errors import BadReply, JudgeBusy, JudgeUnavailable, RowError
from pytest_ragquartet.protocols import Reply
from pytest_ragquartet.text import shorten

_OFFICIAL_HOST = "api.anthropic.com"
_TIMEOUT = anthropic.Timeout(300, connect=5)
_SPEND_CAPS = ("enforced_spend_limit_reached", "contract_spend_limit_reached")
_LASTING = {
    401: "Check ANTHROPIC_API_KEY.",
    402: "Check the account's billing.",
    403: "Check what the key is allowed to use.",
    404: 'Check the "judge" setting: the model is unknown or retired.',
}
_NO_KEY = """\
There is no Anthropic key, and the cache has no reply from {model} for this row. Either:
  - set ANTHROPIC_API_KEY, or
  - use the embedded judge, which needs no key: --rag-judge=local (install the "local" extra), or
  - have someone with a key run the gate and commit the cache."""


class MessagesApi:
    def __init__(self, model: str) -> None:
        self._model = model
        try:
            # The engine retries: the SDK would obey a retry-after of any length.
            client = anthropic.AsyncAnthropic(max_retries=0, timeout=_TIMEOUT, open_telemetry=False)
        except anthropic.CredentialsError as error:
            raise JudgeUnavailable(
                f"{_NO_KEY.format(model=model)}\nThe SDK said: {error}"
            ) from None
        self._secrets = [
            part
            for name, value in client.default_headers.items()
            if name.lower() in ("authorization", "x-api-key") and isinstance(value, str)
            for part in value.removeprefix("Bearer").split()
        ]
        if not self._secrets and not client.credentials:
            raise JudgeUnavailable(_NO_KEY.format(model=model))
        if not client.base_url.host:
            raise JudgeUnavailable("ANTHROPIC_BASE_URL is not a URL. Mend it or unset it.")
        self._client = client
        self._messages = client.messages
        self._address = client.base_url.netloc.decode()

    async def create(
        self, *, system: str, message: str, schema: dict[str, Any], max_tokens: int
    ) -> Reply:
        """The reply's content is its stop reason and its text."""
        try:
            response = await self._messages.create(
                model=self._model,
                max_tokens=max_tokens,
                system=system,
                messages=[{"role": "user", "content": message}],
                output_config={"format": {"type": "json_schema", "schema": schema}},
            )
            return self._reply(response)
        except anthropic.APIStatusError as error:
            raise self._sorted(error) from None
        except anthropic.APITimeoutError:
            raise JudgeBusy(f"{self._address} did not answer in time") from None
        except anthropic.APIConnectionError as error:
            cause = self._without_secrets(repr(_root_cause(error)))
            raise JudgeBusy(f"the connection to {self._address} failed with {cause}") from None
        except anthropic.AnthropicError as error:
            said = self._without_secrets(str(error))
            raise JudgeUnavailable(f"The Anthropic SDK cannot send requests: {said}") from None
        except (AttributeError, TypeError, ValueError):
            # The SDK does not validate responses: a proxy's page arrives as a plain string.
            raise BadReply(f"{self._address} did not send a Messages API reply") from None

    def _reply(self, response: anthropic.types.Message) -> Reply:
        text = "".join(block.text for block in response.content if block.type == "text")
        return Reply(
            (response.stop_reason, text),
            input_tokens=int(getattr(response.usage, "input_tokens", None) or 0),
            output_tokens=int(getattr(response.usage, "output_tokens", None) or 0),
            official=self._address == _OFFICIAL_HOST,
        )

    def _sorted(self, error: anthropic.APIStatusError) -> RowError:
        status = error.status_code
        said = f"{self._address} answered {status}: {self._without_secrets(_message_of(error))}"
        if status in _LASTING or error.error_code in _SPEND_CAPS:
            cure = _LASTING.get(status, "Raise the account's spend limit.")
            return JudgeUnavailable(f"The judge {self._model} cannot be used. {cure}\n{said}")
        if status in (408, 409, 429) or status >= 500:
            return JudgeBusy(said, _retry_after(error))
        return RowError(f"The judge {self._model} rejected the request.\n{said}")

    def _without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return shorten(text, 300)

    async def close(self) -> None:
        await self._client.close()


def _root_cause(error: BaseException) -> BaseException:
    if isinstance(error, BaseExceptionGroup):
        return _root_cause(error.exceptions[0])
    return _root_cause(error.__cause__) if error.__cause__ else error


def _message_of(error: anthropic.APIStatusError) -> str:
    body: Any = error.body
    with contextlib.suppress(LookupError, TypeError):
        return str(body["error"]["message"])
    return error.message


def _retry_after(error: anthropic.APIStatusError) -> float | None:
    with contextlib.suppress(KeyError, ValueError):
        return float(int(error.response.headers["retry-after"]))
    return None
