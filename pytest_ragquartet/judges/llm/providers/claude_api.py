"""The Messages API, and Claude at Anthropic."""

import os
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.judges.llm.providers import Question, http_errors
from pytest_ragquartet.judges.llm.providers.private_copies import private_copy
from pytest_ragquartet.judges.llm.providers.transport import Transport, tokens

if TYPE_CHECKING:
    import anthropic as anthropic
    import httpx2
else:
    anthropic = private_copy("anthropic")
    httpx2 = private_copy("httpx2")

_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class MessagesApi(Transport):
    sdk = anthropic
    sdk_error = anthropic.AnthropicError
    path = "/v1/messages"

    def _body(self, question: Question) -> dict[str, Any]:
        return {
            **question.options,
            "model": self._model,
            "max_tokens": question.max_tokens,
            "system": question.system,
            "messages": [{"role": "user", "content": question.message}],
            "output_config": {
                **question.options.get("output_config", {}),
                "format": {"type": "json_schema", "schema": question.schema},
            },
        }

    def _read(self, body: Any) -> tuple[str, str, int, int]:
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        stop_reason = str(body["stop_reason"])
        return stop_reason, text, tokens(body, *_INPUT), tokens(body, "output_tokens")


class AnthropicApi(MessagesApi):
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
        # With other credentials than a key, the SDK reads this variable itself.
        if has_key and (workspace := os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip()):
            self._post_options["headers"] = {"anthropic-workspace-id": workspace}
        return client

    async def knows_key_and_model(self) -> bool:
        path, options = f"/v1/models/{quote(self._model, safe='')}", self._post_options
        # Not `client.models`, which would import every endpoint of the SDK.
        response = await self._client.get(path, cast_to=httpx2.Response, options=options)
        return bool(response.json()["type"] == "model")
