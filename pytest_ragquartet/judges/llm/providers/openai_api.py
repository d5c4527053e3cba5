"""The Chat Completions API, at OpenAI or on any server that speaks it."""

import asyncio
import contextlib
import json
import os
import re
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from pytest_ragquartet.judges.llm.providers import (
    Provider,
    Question,
    configured_url,
    http_errors,
    is_self_hosted,
)
from pytest_ragquartet.judges.llm.providers.private_copies import private_copy
from pytest_ragquartet.judges.llm.providers.transport import Transport, httpx2, tokens

if TYPE_CHECKING:
    import openai
else:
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
# Groq and OpenAI count the reply's limit against the tokens that they allow in a minute.
_OVER_ALLOWANCE = re.compile(r"request too large.*?limit (\d+), requested (\d+)", re.I)
_SMALLEST_USEFUL_LIMIT = 256
_NAMES_THE_FORMAT = re.compile(
    r"response.format|json.(schema|object|mode|output)|structured.output", re.I
)
# These are faults of one schema or one reply, on a server that does take schemas.
_TAKES_SCHEMAS = re.compile(r"invalid schema|json_validate_failed", re.I)
_SCHEMA_IN_PROMPT = "\n\nReply with only one JSON object, which fits this JSON Schema:\n"
_VERSION = "api-version"


class _Dialect(NamedTuple):
    """The form of request that a server takes."""

    limit_name: str
    response_format: str | None = "json_schema"

    def after(self, refusal: httpx2.Response) -> "_Dialect | None":
        """The form to try next, if the server refused this one."""
        said = refusal.text
        if refusal.status_code not in (400, 422, 501):
            return None
        if self.limit_name == _OLD_LIMIT and _WANTS_NEW_LIMIT.search(said):
            return self._replace(limit_name=_NEW_LIMIT)
        if self.response_format and _NAMES_THE_FORMAT.search(said):
            simpler = "json_object" if self.response_format == "json_schema" else None
            return None if _TAKES_SCHEMAS.search(said) else self._replace(response_format=simpler)
        return None


class _OtherProvidersClient(openai.AsyncOpenAI):
    """Leaves out the headers from OPENAI_* variables, since they are meant for another host."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
            "Authorization": f"Bearer {self.api_key}",
        }


def _azure_url(endpoint: httpx2.URL, deployment: str) -> httpx2.URL:
    """The judge's name decides the deployment, even if the endpoint names one too."""
    root = re.sub(r"/openai(/.*)?$", "", endpoint.path.rstrip("/"))
    version = endpoint.params.get(_VERSION) or os.environ.get("OPENAI_API_VERSION", "").strip()
    if version in ("", "v1", "preview"):
        return endpoint.copy_with(path=f"{root}/openai/v1")
    path = f"{root}/openai/deployments/{quote(deployment, safe='')}"
    return endpoint.copy_with(path=path).copy_set_param(_VERSION, version)


class OpenAiApi(Transport):
    sdk = openai
    sdk_error = openai.OpenAIError
    path = "/chat/completions"

    def __init__(self, judge: str, provider: Provider, model: str) -> None:
        super().__init__(judge, provider, model)
        is_openai = self._official and provider.vendor == "openai"
        self._dialect = _Dialect(_NEW_LIMIT if is_openai else _OLD_LIMIT)
        self._ignores_schemas = False
        # Not set while one request tries a new dialect. The others wait for what it finds.
        self._dialect_is_known = asyncio.Event()
        self._dialect_is_known.set()

    def _key(self) -> str:
        provider = self._provider
        if key := os.environ.get(provider.credentials):
            return key
        cure = f"set {provider.credentials}"
        if provider.can_be_self_hosted:
            if provider.url_variable in os.environ or is_self_hosted(provider):
                # The SDK insists on a key, even for a server that takes none.
                return "no-key-set"
            cure += f", or {provider.url_variable} for a server of your own"
        raise http_errors.no_credentials(self._judge, "API key", cure)

    def _connect(self, **options: Any) -> openai.AsyncOpenAI:
        provider, key = self._provider, self._key()
        if not provider.default_url and provider.url_variable not in os.environ:
            raise http_errors.unusable(self._judge, f"Set {provider.url_variable}.")
        url = httpx2.URL(configured_url(provider))
        if provider.vendor == "azure":
            url = _azure_url(url, self._model)
        # Send only the API key, never OPENAI_ADMIN_KEY.
        self._post_options["security"] = {"bearer_auth": True}
        if provider.vendor == "azure" or _VERSION in url.params:
            self._post_options["headers"] = {"api-key": key}
        self._secrets += [value for name, value in url.params.items() if name != _VERSION]
        client = openai.AsyncOpenAI if provider.vendor == "openai" else _OtherProvidersClient
        return client(
            api_key=key,
            # The SDK would put its path after the query.
            base_url=str(url.copy_with(query=None)).removesuffix(self.path),
            default_query=dict(url.params),
            **options,
        )

    def note_reply_off_schema(self) -> None:
        self._ignores_schemas = True

    def _body(self, question: Question) -> dict[str, Any]:
        limit_name, kind = self._dialect
        system = question.system
        if self._ignores_schemas or kind != "json_schema":
            system += _SCHEMA_IN_PROMPT + json.dumps(question.schema)
        body = {
            **question.options,
            "model": self._model,
            limit_name: question.max_tokens,
            "messages": [
                {"role": "system", "content": system},
                {"role": "user", "content": question.message},
            ],
        }
        if kind:
            body["response_format"] = {"type": kind}
        if kind == "json_schema":
            schema = {"name": "judgement", "strict": True, "schema": question.schema}
            body["response_format"][kind] = schema
        return body

    async def _send(self, question: Question) -> httpx2.Response:
        is_trying = False
        try:
            while True:
                if not is_trying:
                    await self._dialect_is_known.wait()
                used = self._dialect
                try:
                    return await self._post_within_limits(self._body(question), used.limit_name)
                except openai.APIStatusError as error:
                    if (following := used.after(error.response)) is None:
                        raise
                if used == self._dialect:
                    self._dialect, is_trying = following, True
                    self._dialect_is_known.clear()
        finally:
            if is_trying:
                self._dialect_is_known.set()

    async def _post_within_limits(self, body: dict[str, Any], limit_name: str) -> httpx2.Response:
        try:
            return await self._post(body)
        except openai.APIStatusError as error:
            if over := _OVER_ALLOWANCE.search(error.response.text):
                room = body[limit_name] - (int(over[2]) - int(over[1]))
                if _SMALLEST_USEFUL_LIMIT <= room < body[limit_name]:
                    return await self._post(body | {limit_name: room})
            elif error.status_code == 400 and _LIMIT_TOO_HIGH.search(error.response.text):
                # The server's own limit is lower than ours, so it is safe to send none.
                return await self._post({name: body[name] for name in body if name != limit_name})
            raise

    async def _post(self, body: dict[str, Any]) -> httpx2.Response:
        response = await super()._post(body)
        if error := _error_inside(response):
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 502
            failure = httpx2.Response(status, json={"error": error}, request=response.request)
            raise openai.APIStatusError("", response=failure, body=None)
        return response

    def _read(self, body: Any) -> tuple[str, str, int, int]:
        choice = body["choices"][0]
        finish, message = str(choice["finish_reason"]), choice["message"]
        stop_reason = "refusal" if message.get("refusal") else _STOPS.get(finish, finish)
        text = str(message.get("content") or "")
        read = tokens(body, "prompt_tokens")
        # Some servers count thinking only in the total.
        written = max(tokens(body, "completion_tokens"), tokens(body, "total_tokens") - read)
        return stop_reason, text, read, written


def _error_inside(response: httpx2.Response) -> object:
    """OpenRouter answers 200 before the model starts, so a later error comes in the body."""
    with contextlib.suppress(AttributeError, LookupError, TypeError, ValueError, RecursionError):
        body = response.json()
        return body.get("error") or body["choices"][0].get("error")
    return None
