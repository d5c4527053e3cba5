"""Claude on Google Vertex AI."""

import os
from types import SimpleNamespace
from typing import Any

import google.auth
from google.auth import exceptions

from pytest_ragquartet.judges.llm.providers import http_errors
from pytest_ragquartet.judges.llm.providers.claude_api import anthropic
from pytest_ragquartet.judges.llm.providers.cloud_api import CloudApi
from pytest_ragquartet.judges.llm.providers.transport import httpx2

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def _send(
    url: str, method: str = "GET", body: Any = None, headers: Any = None, **options: Any
) -> SimpleNamespace:
    """In place of google-auth's own transport, where a test's mock would see the tokens."""
    timeout = options.get("timeout") or 120
    try:
        reply = httpx2.request(method, url, content=body, headers=headers, timeout=timeout)
    except httpx2.TransportError as error:
        raise exceptions.TransportError(error) from error  # type: ignore[no-untyped-call]
    return SimpleNamespace(status=reply.status_code, headers=reply.headers, data=reply.content)


class VertexApi(CloudApi):
    unreachable = (exceptions.TransportError,)
    _source: Any

    def _connect(self, **options: Any) -> anthropic.AsyncAnthropicVertex:
        region = os.environ.get("CLOUD_ML_REGION")
        if not region:
            raise http_errors.unusable(
                self._judge, 'Set CLOUD_ML_REGION, for instance to "global".'
            )
        with self._getting_credentials():
            self._source, own_project = google.auth.default(scopes=_SCOPES)
        project = os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID") or own_project
        if not project:
            raise http_errors.unusable(self._judge, "Set ANTHROPIC_VERTEX_PROJECT_ID.")
        client = self._client = anthropic.AsyncAnthropicVertex(
            region=region, project_id=project, open_telemetry=False, **options
        )
        with self._getting_credentials():
            self._renew()
        return client

    def _is_stale(self) -> bool:
        return not self._source.valid

    def _renew(self) -> None:
        self._source.refresh(_send)
        self._client.access_token = self._source.token
