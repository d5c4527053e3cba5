"""The Messages API, and Claude at Anthropic."""

from typing import TYPE_CHECKING, Any

from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.judges.llm.providers import http_errors
from pytest_ragquartet.judges.llm.providers.private_copies import private_copy
from pytest_ragquartet.judges.llm.providers.transport import Transport, tokens

if TYPE_CHECKING:
    import anthropic
else:
    anthropic = private_copy("anthropic")

_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class MessagesApi(Transport):
    sdk = anthropic
    sdk_error = anthropic.AnthropicError
    path = "/v1/messages"

    def _body(
        self, system: str, message: str, schema: dict[str, Any], max_tokens: int
    ) -> dict[str, Any]:
        return {
            "model": self._model,
            "max_tokens": max_tokens,
            "system": system,
            "messages": [{"role": "user", "content": message}],
            "output_config": {"format": {"type": "json_schema", "schema": schema}},
        }

    def _read(self, body: Any) -> tuple[str, str, int, int]:
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        stop_reason = str(body["stop_reason"])
        return stop_reason, text, tokens(body, *_INPUT), tokens(body, "output_tokens")


class AnthropicApi(MessagesApi):
    official_host = r"api\.anthropic\.com"
    credentials = "ANTHROPIC_API_KEY"
    url_variable = "ANTHROPIC_BASE_URL"

    def _connect(self, **options: Any) -> anthropic.AsyncAnthropic:
        no_key = http_errors.no_credentials(self._judge, "Anthropic key", "set ANTHROPIC_API_KEY")
        try:
            client = anthropic.AsyncAnthropic(open_telemetry=False, **options)
        except anthropic.CredentialsError as error:
            raise JudgeUnavailable(f"{no_key}\nThe SDK said: {error}") from None
        has_key = any(
            name.lower() in ("authorization", "x-api-key") and isinstance(value, str)
            for name, value in client.default_headers.items()
        )
        if not has_key and not client.credentials:
            raise no_key
        return client
