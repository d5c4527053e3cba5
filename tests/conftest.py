import os
from pathlib import Path

# pytester forgets the modules that an in-process run imports. These are slow to import again,
# and numpy, which pytest-randomly imports, refuses to.
import genai_prices.data  # noqa: F401
import numpy  # noqa: F401
import pytest
from hypothesis import settings
from judge_server import JudgeServer
from project import Project

import pytest_ragquartet.judges.llm.providers.claude_api
import pytest_ragquartet.session.startup  # noqa: F401
from pytest_ragquartet.cli.main import main

PROVIDERS = ("ANTHROPIC_", "OPENAI_", "AZURE_OPENAI_", "GEMINI_", "OLLAMA_", "OPENROUTER_")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# The tests get a scratch home, but should not download the models each time.
os.environ.setdefault(
    "HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "huggingface"))
)


@pytest.fixture(autouse=True)
def judge(monkeypatch, tmp_path_factory):
    """No test can reach a real account: the key is a dummy and the endpoint is on loopback."""
    for name in list(os.environ):
        if name.startswith(PROVIDERS):
            monkeypatch.delenv(name)
    home = str(tmp_path_factory.mktemp("home"))
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, home)
    server = JudgeServer()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-4711")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    # These have a default host, and Ollama's needs no key.
    for name in ("OLLAMA_HOST", "GEMINI_BASE_URL", "OPENROUTER_BASE_URL"):
        monkeypatch.setenv(name, server.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield server
    server.stop()


@pytest.fixture
def ragquartet(capsys):
    """Runs the command, and gives a result like pytester's."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return pytest.RunResult(code, out.splitlines(), err.splitlines(), 0)

    return run


@pytest.fixture
def project(pytester, monkeypatch):
    # Under CI pytest words its summary differently.
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.delenv("BUILD_NUMBER", raising=False)
    # With a width, lines are wrapped. Workers of xdist can inherit one.
    monkeypatch.delenv("COLUMNS", raising=False)
    return Project(pytester)
