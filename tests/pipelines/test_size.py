from types import SimpleNamespace

import pytest

from pytest_ragquartet.pipelines.output import as_output
from pytest_ragquartet.pipelines.size import context_words, tokens_used


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        ([], 0),
        (["Returns take\n30 days.", " Don't wait. "], 6),
        (["退货需要三十天。"], 4),
        (["iPhone 15の返品"], 4),
        (["반품은 30일 걸립니다"], 3),
        (["สวัสดีครับ"], 3),
    ],
)
def test_words(texts, words):
    assert context_words(as_output({"contexts": texts})) == words


ANTHROPIC = {"input_tokens": 5, "output_tokens": 7, "cache_read_input_tokens": 100}


@pytest.mark.parametrize("shape", [dict, SimpleNamespace])
@pytest.mark.parametrize(
    ("name", "usage", "tokens"),
    [
        ("usage", {"prompt_tokens": 5, "completion_tokens": 7, "total_tokens": 12}, 12),
        ("usage", {"prompt_tokens": 5, "completion_tokens": 7}, 12),
        ("usage", {**ANTHROPIC, "cache_creation_input_tokens": None}, 112),
        ("usage_metadata", {"input_tokens": 5, "output_tokens": 7, "total_tokens": 12}, 12),
        ("response_metadata", {"token_usage": {"total_tokens": 12}}, 12),
        ("usage", {"total_tokens": float("nan"), "input_tokens": "5", "output_tokens": True}, None),
        ("usage", {}, None),
    ],
)
def test_tokens(shape, name, usage, tokens):
    assert tokens_used(as_output({"contexts": [], name: shape(**usage)})) == tokens


def test_the_tokens_of_several_model_calls_add_up():
    assert tokens_used(as_output({"contexts": [], "usage": [ANTHROPIC, ANTHROPIC]})) == 224
