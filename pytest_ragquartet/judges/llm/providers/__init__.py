"""Where an LLM judge can run, and how its name says so."""

import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

# "unknown" is someone else's server, which may charge or not.
Payment = Literal["charges", "free", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Provider:
    # "module:class". Importing an SDK takes seconds, so only a cache miss does.
    transport: str = "openai_api:OpenAiApi"
    # Its id in the table of prices.
    vendor: str
    extra: str | None = "openai"
    official_host: str
    # For messages: what the user should check. For Chat Completions, each is one variable.
    credentials: str
    url_variable: str
    default_url: str = ""
    # Whether its URL often names a server of the user's own, which needs no key.
    can_be_self_hosted: bool = False
    # Whether even its official host may shorten a prompt without an error.
    may_cut_prompts: bool = False


class Question(NamedTuple):
    system: str
    message: str
    schema: dict[str, Any]
    max_tokens: int
    # More fields for the request's body, from the `judge_options` setting.
    options: Mapping[str, Any]


ANTHROPIC = Provider(
    transport="claude_api:AnthropicApi",
    vendor="anthropic",
    extra=None,
    official_host=r"api\.anthropic\.com",
    credentials="ANTHROPIC_API_KEY",
    url_variable="ANTHROPIC_BASE_URL",
)
BY_PREFIX = {
    "openai": Provider(
        vendor="openai",
        official_host=r"(\w+\.)?api\.openai\.com",
        credentials="OPENAI_API_KEY",
        url_variable="OPENAI_BASE_URL",
        default_url="https://api.openai.com/v1",
        can_be_self_hosted=True,
    ),
    "azure": Provider(
        vendor="azure",
        official_host=r"[\w.-]+\.((openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)"
        r"|api\.cognitive\.microsoft\.com)",
        credentials="AZURE_OPENAI_API_KEY",
        url_variable="AZURE_OPENAI_ENDPOINT",
    ),
    "gemini": Provider(
        vendor="google",
        official_host=r"generativelanguage\.googleapis\.com",
        credentials="GEMINI_API_KEY",
        url_variable="GEMINI_BASE_URL",
        default_url="https://generativelanguage.googleapis.com/v1beta/openai",
    ),
    "ollama": Provider(
        vendor="ollama",
        official_host=r"ollama\.com",
        credentials="OLLAMA_API_KEY",
        url_variable="OLLAMA_HOST",
        default_url="http://127.0.0.1:11434",
        can_be_self_hosted=True,
        may_cut_prompts=True,
    ),
    "openrouter": Provider(
        vendor="openrouter",
        official_host=r"(\w+\.)?openrouter\.ai",
        credentials="OPENROUTER_API_KEY",
        url_variable="OPENROUTER_BASE_URL",
        default_url="https://openrouter.ai/api/v1",
        may_cut_prompts=True,
    ),
    "bedrock": Provider(
        transport="bedrock_api:BedrockApi",
        vendor="aws",
        extra="bedrock",
        official_host=r"bedrock-runtime(-fips)?\.\w+-[\w-]+\.amazonaws\.com",
        credentials="your AWS credentials",
        url_variable="AWS_REGION or ANTHROPIC_BEDROCK_BASE_URL",
    ),
    "vertex": Provider(
        transport="vertex_api:VertexApi",
        vendor="google",
        extra="vertex",
        official_host=r"([\w-]+-)?aiplatform(\.\w+\.rep)?\.googleapis\.com",
        credentials="GOOGLE_APPLICATION_CREDENTIALS or `gcloud auth application-default login`",
        url_variable="CLOUD_ML_REGION or ANTHROPIC_VERTEX_BASE_URL",
    ),
}
_OLLAMA = BY_PREFIX["ollama"]
_OLLAMA_PORT = 11434


def provider_and_model(name: str) -> tuple[Provider, str] | None:
    if name.startswith("claude-"):
        return ANTHROPIC, name
    prefix, _, model = name.partition(":")
    return (BY_PREFIX[prefix], model) if prefix in BY_PREFIX and model.strip() else None


def configured_url(provider: Provider) -> str:
    """The URL that the environment gives a Chat Completions provider. It may be invalid."""
    url = os.environ.get(provider.url_variable, provider.default_url).strip()
    if provider is not _OLLAMA:
        return url
    # As Ollama reads it: the scheme, the host and the port may each be left out.
    if "://" not in url:
        address, slash, path = url.partition("/")
        if not re.search(r":\d+$", address):
            address += f":{_OLLAMA_PORT}"
        url = f"http://{'0.0.0.0' if address.startswith(':') else ''}{address}{slash}{path}"
    # A server that listens on every address is reached on loopback.
    url = re.sub(r"//0\.0\.0\.0\b", "//127.0.0.1", url)
    return f"{url.rstrip('/').removesuffix('/v1')}/v1"


def _host(provider: Provider) -> str:
    try:
        return urlsplit(configured_url(provider)).hostname or ""
    except ValueError:
        return ""


def is_self_hosted(provider: Provider) -> bool:
    """Whether its server is on this machine or on a private network."""
    if not provider.can_be_self_hosted:
        return False
    host = _host(provider)
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal"))


def payment(provider: Provider, model: str) -> Payment:
    if not provider.can_be_self_hosted:
        return "charges"
    if provider is _OLLAMA:
        # A local Ollama passes a model with the tag "cloud" on to ollama.com.
        return "free" if is_self_hosted(provider) and not model.endswith("cloud") else "unknown"
    paid = (each for each in (ANTHROPIC, *BY_PREFIX.values()) if each is not _OLLAMA)
    is_paid = any(re.fullmatch(each.official_host, _host(provider)) for each in paid)
    return "charges" if is_paid else "unknown"
