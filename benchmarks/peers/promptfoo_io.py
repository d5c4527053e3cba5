"""Write promptfoo's config and read its results, both outside the timed command."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from peers.common import MODEL, THRESHOLD

# promptfoo has no context precision; context-relevance is its nearest assertion.
ASSERTIONS = ("context-relevance", "context-recall", "context-faithfulness", "answer-relevance")


def write_config(folder: Path, rows: Iterable[dict[str, Any]]) -> None:
    checks: list[dict[str, Any]] = [{"type": kind, "threshold": THRESHOLD} for kind in ASSERTIONS]
    checks[1]["value"] = "{{reference}}"
    graders = {
        "text": f"anthropic:messages:{MODEL}",
        "embedding": "openai:embedding:text-embedding-3-small",
    }
    tests = [
        {
            "description": row["id"],
            "vars": {
                "query": row["question"],
                "answer": row["answer"],
                "reference": row["reference"],
                "context": "\n".join(chunk["text"] for chunk in row["contexts"]),
            },
        }
        for row in rows
    ]
    config = {
        "prompts": ["{{answer}}"],
        "providers": ["echo"],
        "defaultTest": {"options": {"provider": graders}, "assert": checks},
        "tests": tests,
    }
    (folder / "promptfooconfig.json").write_text(json.dumps(config))


def read_scores(text: str) -> list[list[float | None]]:
    """A failed request shows as a low score, so only an assertion that passed counts."""
    graded = (row.get("gradingResult") or {} for row in json.loads(text)["results"]["results"])
    return [
        [part["score"] if part["pass"] else None for part in row.get("componentResults") or []]
        for row in graded
    ]
