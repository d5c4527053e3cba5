"""Claude on Google Vertex AI."""

import os
from typing import Any

import anthropic
import google.auth
from google.auth import exceptions
from google.auth.transport.requests import Request

from pytest_ragquartet.judges.llm.providers import http_errors
from pytest_ragquartet.judges.llm.providers.cloud_api import CloudApi

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


class VertexApi(CloudApi):
    official_host = r"([\w-]+-)?aiplatform(\.\w+\.rep)?\.googleapis\.com"
    credentials = "GOOGLE_APPLICATION_CREDENTIALS or `gcloud auth application-default login`"
    url_variable = "CLOUD_ML_REGION or ANTHROPIC_VERTEX_BASE_URL"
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
        self._source.refresh(Request())
        self._client.access_token = self._source.token
