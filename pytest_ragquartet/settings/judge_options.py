"""Reads `judge_options`: more fields for the body of an LLM judge's requests."""

import json
from typing import Any

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.settings.values import read_table, wrong

# The fields that cannot be set, under the reason.
_REFUSED = {
    'the "judge" setting names the model': "model models route fallbacks preset",
    "the budget depends on the size of the reply": (
        "max_tokens max_completion_tokens max_output_tokens max_new_tokens n_predict num_predict "
        "n best_of"
    ),
    "it changes the price, which the budget depends on": (
        "service_tier speed inference_geo cache_control prediction "
        "tools functions mcp_servers plugins web_search_options"
    ),
    "the judge sets the prompt and the form of the reply": (
        "messages system stream response_format output_format output_config.format"
    ),
}


def read_judge_options(where: str, value: object) -> dict[str, Any]:
    try:
        text = json.dumps(dict(read_table(where, value)), allow_nan=False)
    except (TypeError, ValueError):
        raise wrong(where, "a table of JSON values, with no date, nan or inf", value) from None
    options: dict[str, Any] = json.loads(text)
    inner = read_table(f"{where}.output_config", options.get("output_config", {}))
    given = {*options, *(f"output_config.{name}" for name in inner)}
    faults = [
        f"{where}.{name} cannot be set: {reason}. Remove it."
        for reason, names in _REFUSED.items()
        for name in names.split()
        if name in given
    ]
    if faults:
        raise SetupError("\n".join(faults))
    return options
