"""Shows whether our bounds hold back a library that RAG apps use. It installs nothing.

Anyone's release can change the result, so CI does not run it. Run it before a release, with uv on
the PATH:

    python tools/check_neighbours.py [PACKAGE ...]
"""

import subprocess
import sys
from pathlib import Path

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"
NEIGHBOURS = (
    "transformers",
    "sentence-transformers",
    "litellm",
    "cohere",
    "instructor",
    "instructor[anthropic]",
    "langchain-anthropic",
    "llama-index",
    "pydantic-ai",
    "chromadb",
)


def resolve(requirement: str, *others: str) -> subprocess.CompletedProcess[str]:
    command = ["uv", "pip", "compile", "--quiet", "--no-header", "--no-annotate", "-", *others]
    return subprocess.run(command, input=requirement, capture_output=True, text=True)


def newest(requirement: str) -> str:
    """The requirement, pinned to the version that it gets on its own."""
    alone = resolve(requirement)
    if alone.returncode:
        sys.exit(alone.stderr)
    versions = dict(line.split("==") for line in alone.stdout.split())
    return f"{requirement}=={versions[requirement.partition('[')[0]]}"


def main(requirements: list[str]) -> int:
    held_back = False
    for requirement in requirements or NEIGHBOURS:
        pinned = newest(requirement)
        beside_us = resolve(pinned, str(PYPROJECT), "--extra=local", "--extra=openai")
        print(f"{pinned}: {'held back' if beside_us.returncode else 'fits'}", flush=True)
        if beside_us.returncode:
            held_back = True
            print(beside_us.stderr)
    return int(held_back)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
