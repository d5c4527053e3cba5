import os
import socket
import sys
from types import ModuleType

import pytest
from project import row

# Before the frameworks are imported, which is when they read these.
os.environ.update(
    HAYSTACK_TELEMETRY_ENABLED="False", LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false"
)


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    """Noted as well as refused, since a library may swallow the error."""
    look_up, refused = socket.getaddrinfo, []

    def only_loopback(host, *args, **kwargs):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            refused.append(host)
            raise OSError(f"a test asked for {host}")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    yield
    assert refused == []


@pytest.fixture
def my_app(project, monkeypatch):
    """The user's module. Its objects are built out here, so the frameworks are imported once."""
    module = ModuleType("my_app")
    monkeypatch.setitem(sys.modules, "my_app", module)
    project.no_conftest()
    project.golden(*(row(id, question="How long do returns take?") for id in "ab"))
    return module


@pytest.fixture
def passes(project, my_app):
    """Gates an object, and gives the first row of the report."""

    def gate(pipeline, settings="", *, answers=True):
        my_app.pipeline = pipeline
        metrics = "" if answers else 'metrics = ["context_precision", "context_recall"]'
        project.settings(f'pipeline = "my_app:pipeline"\n{metrics}\n{settings}')
        assert project.gate().ret == 0
        first = project.report["rows"][0]
        assert first["scores"]["context_precision"] == first["scores"]["context_recall"] == 1
        return first

    return gate
