"""Copied in as a conftest: a pipeline that waits, then gives the row's recorded output."""

import asyncio
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest


@pytest.fixture(scope="session")
def rag_pipeline() -> Callable[[str], Any]:
    seconds = float(os.environ["BENCH_PIPELINE_SECONDS"])
    rows = map(json.loads, Path("rows.jsonl").read_text().splitlines())
    outputs = {r["question"]: {"answer": r["answer"], "contexts": r["contexts"]} for r in rows}

    def ask(question: str) -> dict[str, Any]:
        time.sleep(seconds)
        return outputs[question]

    async def ask_async(question: str) -> dict[str, Any]:
        await asyncio.sleep(seconds)
        return outputs[question]

    return ask_async if os.environ["BENCH_PIPELINE"] == "async" else ask
