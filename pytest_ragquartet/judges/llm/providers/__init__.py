"""Where an LLM judge can run, and how its name says so."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    # "module:class". Importing an SDK takes seconds, so only a cache miss does.
    transport: str
    # Its id in the table of prices.
    vendor: str
    extra: str | None = None


_ANTHROPIC = Provider("claude_api:AnthropicApi", "anthropic")
_BY_PREFIX = {
    "bedrock": Provider("bedrock_api:BedrockApi", "aws", "bedrock"),
    "vertex": Provider("vertex_api:VertexApi", "google", "vertex"),
    "openai": Provider("openai_api:OpenAiApi", "openai", "openai"),
}


def provider_and_model(name: str) -> tuple[Provider, str] | None:
    if name.startswith("claude-"):
        return _ANTHROPIC, name
    prefix, _, model = name.partition(":")
    return (_BY_PREFIX[prefix], model) if prefix in _BY_PREFIX and model.strip() else None
