"""The Chat Completions API, at OpenAI or on any server that speaks it."""

import os
import re
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_ragquartet.judges.llm.providers import http_errors
from pytest_ragquartet.judges.llm.providers.private_copies import private_copy
from pytest_ragquartet.judges.llm.providers.transport import Transport, tokens

if TYPE_CHECKING:
    import httpx2
    import openai
else:
    httpx2 = private_copy("httpx2")
    openai = private_copy("openai")

_STOPS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
# OpenAI's newer models take only the new name, and Ollama reads only the old one.
_OLD_LIMIT, _NEW_LIMIT = "max_tokens", "max_completion_tokens"
_WANTS_NEW_LIMIT = re.compile(rf"use \W*{_NEW_LIMIT}\W* instead", re.I)
_LIMIT_TOO_HIGH = re.compile(
    r"tokens\W* is too large|\d+ in the completion|requested \d+ output tokens"
    r"|max_tokens.{0,20} cannot be greater",
    re.I,
)


class OpenAiApi(Transport):
    sdk = openai
    sdk_error = openai.OpenAIError
    path = "/chat/completions"
    # Send only the API key, never OPENAI_ADMIN_KEY.
    post_options: ClassVar[dict[str, Any]] = {"security": {"bearer_auth": True}}
    official_host = r"(\w+\.)?api\.openai\.com"
    credentials = "OPENAI_API_KEY"
    url_variable = "OPENAI_BASE_URL"

    def __init__(self, judge: str, model: str) -> None:
        super().__init__(judge, model)
        self._limit = _NEW_LIMIT if self._official else _OLD_LIMIT

    def _connect(self, **options: Any) -> openai.AsyncOpenAI:
        key = os.environ.get("OPENAI_API_KEY")
        if not key and self.url_variable not in os.environ:
            cure = "set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own"
            raise http_errors.no_credentials(self._judge, "OpenAI key", cure)
        # The SDK insists on a key, even for a server that takes none.
        return openai.AsyncOpenAI(api_key=key or "no-key-set", **options)

    def _body(
        self, system: str, message: str, schema: dict[str, Any], max_tokens: int
    ) -> dict[str, Any]:
        return {
            "model": self._model,
            self._limit: max_tokens,
            "messages": [
                {"role": "system", "content": system},
                {"role": "user", "content": message},
            ],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "judgement", "strict": True, "schema": schema},
            },
        }

    async def _post(self, body: dict[str, Any]) -> httpx2.Response:
        try:
            return await super()._post(body)
        except openai.BadRequestError as error:
            rest = {name: body[name] for name in body if name not in (_OLD_LIMIT, _NEW_LIMIT)}
            if _OLD_LIMIT in body and _WANTS_NEW_LIMIT.search(error.response.text):
                self._limit = _NEW_LIMIT
                return await self._post(rest | {_NEW_LIMIT: body[_OLD_LIMIT]})
            if _LIMIT_TOO_HIGH.search(error.response.text):
                # The server's own limit is lower than ours, so it is safe to send none.
                return await super()._post(rest)
            raise

    def _read(self, body: Any) -> tuple[str, str, int, int]:
        choice = body["choices"][0]
        finish, message = str(choice["finish_reason"]), choice["message"]
        stop_reason = "refusal" if message.get("refusal") else _STOPS.get(finish, finish)
        text = str(message.get("content") or "")
        used = tokens(body, "prompt_tokens"), tokens(body, "completion_tokens")
        return stop_reason, text, *used
