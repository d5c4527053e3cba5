"""Classifies any provider's HTTP errors by what can be done about them."""

import contextlib
import math
import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

from pytest_ragquartet.errors import (
    BadReply,
    JudgeBusy,
    JudgeUnavailable,
    NoCredentials,
    RateLimited,
    Rejected,
    RowError,
)
from pytest_ragquartet.judges.llm.providers import Provider

if TYPE_CHECKING:
    from httpx2 import Response

# These errors share their HTTP status with others, so we know them by their text.
_NO_MONEY = re.compile(
    r"spend_limit_(reached|exceeded)|reached your specified|credit balance is too low"
    r"|credit_balance_exhausted|insufficient_quota|budget_exceeded|usage_limit_exceeded"
    r"|billing_(error|hard_limit|not_active|required|unavailable)"
)
_WRONG_KEY = re.compile(r"invalid_api_key|api key not valid|incorrect api key|a valid api key")
_WRONG_MODEL = re.compile(
    r"model_not_found|model_decommissioned|invalid model|model identifier is invalid"
    r"|not a valid model|on-demand throughput|not servable in region"
)
_TOO_LONG = re.compile(
    r"(prompt|input) is too long|context[ _](length|size|window|limit)|maximum model length"
)
# Refusals that every request would get, by their text.
_CURES = {
    "anthropic-workspace-id": (
        "Its key needs a workspace. Set ANTHROPIC_WORKSPACE_ID to the id of yours (wrkspc_...)."
    ),
    "allowedpartnermodelfeatures": (
        "Ask your Google Cloud administrator to allow structured_outputs for this model in the "
        "organization policy constraints/vertexai.allowedPartnerModelFeatures."
    ),
    r"output_config(\.format)?: extra inputs|not support (structured output|output format)": (
        "The provider has no structured outputs for this model. "
        'Set "judge" to a model that has them there, or to another provider.'
    ),
}


def unusable(judge: str, cure: str, said: str = "") -> JudgeUnavailable:
    return JudgeUnavailable(f"The judge {judge} cannot be used. {cure}\n{said}".rstrip())


def no_credentials(judge: str, lacking: str, cure: str) -> NoCredentials:
    return NoCredentials(
        f"There is no {lacking}, and the cache has no reply from {judge} for this row. Either:\n"
        f"  - {cure}, or\n"
        "  - use the embedded judge, which needs no key: --rag-judge=local "
        '(install the "local" extra), or\n'
        "  - have someone with a key run the gate and commit the cache."
    )


def too_long(judge: str, said: str) -> RowError:
    return RowError(
        f"This row is too long for the judge {judge}. Retrieve fewer or shorter passages, choose "
        "a model with a larger context, or give your server one (Ollama: OLLAMA_CONTEXT_LENGTH; "
        f"llama.cpp: --ctx-size; vLLM: --max-model-len).\n{said}"
    )


def classify_error(response: "Response", *, judge: str, said: str, provider: Provider) -> RowError:
    """`said` describes the response, with secrets removed."""
    status, body = response.status_code, response.text.lower()
    if response.has_redirect_location:
        cure = (
            "A redirect is not followed, as the request holds a key. "
            f"Put the right address in {provider.url_variable}."
        )
        return unusable(judge, cure, said)
    if status in (408, 409) or status >= 500:
        return JudgeBusy(said, retry_after(response.headers))
    # OpenRouter answers 402 while the requests in flight could use up the credit.
    if status == 402 and (retry_after(response.headers) or "in_flight_budget" in body):
        return RateLimited(said, retry_after(response.headers))
    # Groq checks the JSON after the model has written it. The body quotes the model's text.
    if "json_validate_failed" in body:
        return BadReply(said)
    for words, cure in _CURES.items():
        if re.search(words, body):
            return unusable(judge, cure, said)
    if status == 402 or _NO_MONEY.search(body):
        return unusable(judge, "Check the account's billing, credit and spend limit.", said)
    # OpenAI answers 429 to a request that is larger than a whole minute's allowance.
    if status == 413 or (status == 429 and "request too large" in body):
        return too_long(judge, said)
    if status == 429:
        return RateLimited(said, retry_after(response.headers))
    if status == 401 or _WRONG_KEY.search(body):
        return unusable(judge, f"Check {provider.credentials}.", said)
    if status == 403:
        return unusable(judge, f"Check {provider.credentials}, and your access to the model.", said)
    if status in (404, 405, 410) or _WRONG_MODEL.search(body):
        cure = (
            f'Check the "judge" setting: the model is unknown or retired, or '
            f"{provider.url_variable} is wrong."
        )
        return unusable(judge, cure, said)
    if _TOO_LONG.search(body):
        return too_long(judge, said)
    return Rejected(f"The judge {judge} rejected the request.\n{said}")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks for, if it names a time that makes sense."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with contextlib.suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) * unit) < math.inf:
                return seconds
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        date = parsedate_to_datetime(headers["retry-after"])
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    return None
