"""The environment variables that a judge needs in CI."""

import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_ragquartet.redaction import without_credentials

# No such host can exist. So a missing secret stops the judge, and never means the default host.
NO_HOST = "https://base-url-is-not-set.invalid"
_PLAIN = re.compile(r"[\w.:/-]+")
_THIS_MACHINE = re.compile(r"(\w+://)?(localhost|127\.[\d.]+|0\.0\.0\.0)([:/]|$)")


class _Names(NamedTuple):
    # These must have a value in CI.
    needed: tuple[str, ...]
    # These are passed on if they have a value here.
    optional: tuple[str, ...] = ()
    next_step: str | None = None


_BY_JUDGE = {
    "claude-": _Names(
        ("ANTHROPIC_API_KEY",),
        (
            "ANTHROPIC_BASE_URL",
            "ANTHROPIC_AUTH_TOKEN",
            "ANTHROPIC_CUSTOM_HEADERS",
            "ANTHROPIC_WORKSPACE_ID",
        ),
    ),
    # Many servers speak OpenAI's API, so the judge's name does not tell the host.
    "openai:": _Names(
        ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
        ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS"),
    ),
    "azure:": _Names(("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"), ("OPENAI_API_VERSION",)),
    "gemini:": _Names(("GEMINI_API_KEY",), ("GEMINI_BASE_URL",)),
    "ollama:": _Names(("OLLAMA_HOST",), ("OLLAMA_API_KEY",)),
    "openrouter:": _Names(("OPENROUTER_API_KEY",), ("OPENROUTER_BASE_URL",)),
    "bedrock:": _Names(
        ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"),
        ("ANTHROPIC_BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK"),
    ),
    "vertex:": _Names(
        ("CLOUD_ML_REGION",),
        ("ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_VERTEX_PROJECT_ID"),
        "For the judge, add a step that logs in to Google Cloud.",
    ),
}
# Only variables with these endings may be written into the workflow.
_ADDRESSES = ("_URL", "_ENDPOINT", "_HOST")
_PUBLIC = (*_ADDRESSES, "_REGION", "_VERSION")


@dataclass
class JudgeVariables:
    values: dict[str, str] = field(default_factory=dict)
    # Each with the value that it gets while the secret is missing, if any.
    secrets: dict[str, str | None] = field(default_factory=dict)
    next_steps: list[str] = field(default_factory=list)
    works_without_secrets: bool = False


def judge_variables(judge: str) -> JudgeVariables:
    names = next((names for start, names in _BY_JUDGE.items() if judge.startswith(start)), None)
    if names is None:
        # We cannot know what a judge of the user's own needs.
        return JudgeVariables(works_without_secrets=judge == "local")
    found = JudgeVariables(next_steps=[names.next_step] if names.next_step else [])
    for name in (*names.needed, *filter(os.environ.get, names.optional)):
        value = os.environ.get(name, "").strip()
        is_plain = _PLAIN.fullmatch(value) and without_credentials(value) == value
        if is_plain and name.endswith(_PUBLIC):
            found.values[name] = value
            if _THIS_MACHINE.match(value):
                found.next_steps.append(
                    f"{name} is {value}. Start that server in CI, or change it."
                )
        else:
            found.secrets[name] = NO_HOST if name.endswith(_ADDRESSES) else None
    if "OPENAI_BASE_URL" in found.secrets:
        found.next_steps.append("For OpenAI itself, OPENAI_BASE_URL is https://api.openai.com/v1.")
    found.works_without_secrets = not found.secrets and not names.next_step
    return found
