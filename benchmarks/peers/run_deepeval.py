"""DeepEval's evaluate(), with its cache on and no written reasons, which cost a request each."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import Any

from common import CONCURRENCY, MODEL, THRESHOLD, load_rows, save_scores
from deepeval import evaluate, metrics
from deepeval.evaluate.configs import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.models import AnthropicModel
from deepeval.test_case import LLMTestCase

judge = AnthropicModel(model=MODEL)


def four_metrics() -> list[metrics.BaseMetric]:
    kinds = (
        metrics.ContextualPrecisionMetric,
        metrics.ContextualRecallMetric,
        metrics.FaithfulnessMetric,
        metrics.AnswerRelevancyMetric,
    )
    return [kind(model=judge, threshold=THRESHOLD, include_reason=False) for kind in kinds]


def case_of(row: dict[str, Any]) -> LLMTestCase:
    return LLMTestCase(
        name=row["id"],
        input=row["question"],
        actual_output=row["answer"],
        expected_output=row["reference"],
        retrieval_context=row["texts"],
    )


def speed_up_priming() -> None:
    """For filling the cache only, never for a reported timing: one client, one cache write."""
    from deepeval.test_run.cache import global_test_run_cache_manager as manager

    judge.load_model = functools.cache(judge.load_model)
    Path(".deepeval").mkdir(exist_ok=True)
    manager.get_cached_test_run()
    manager.get_cached_test_run(from_temp=True)
    manager.save_cached_test_run = lambda to_temp=False: None


if __name__ == "__main__":
    if os.environ.get("BENCH_PRIMING"):
        speed_up_priming()
    outcome = evaluate(
        [case_of(row) for row in load_rows()],
        four_metrics(),
        async_config=AsyncConfig(max_concurrent=CONCURRENCY) if CONCURRENCY else AsyncConfig(),
        cache_config=CacheConfig(use_cache=True),
        display_config=DisplayConfig(
            show_indicator=False, print_results=False, inspect_after_run=False
        ),
    )
    save_scores([[data.score for data in row.metrics_data] for row in outcome.test_results])
