"""Claude on Amazon Bedrock."""

import os
from typing import Any

import boto3
from botocore import exceptions
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import RefreshableCredentials

from pytest_ragquartet.judges.llm.providers import http_errors
from pytest_ragquartet.judges.llm.providers.claude_api import anthropic
from pytest_ragquartet.judges.llm.providers.cloud_api import CloudApi
from pytest_ragquartet.judges.llm.providers.transport import httpx2


class BedrockApi(CloudApi):
    unreachable = (exceptions.ConnectionError, exceptions.HTTPClientError)
    _source: Any = None

    def _connect(self, **options: Any) -> anthropic.AsyncAnthropicBedrock:
        with self._getting_credentials():
            session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
        self._region = session.region_name
        if not self._region:
            raise http_errors.unusable(self._judge, "Set AWS_REGION.")
        token = os.environ.get("AWS_BEARER_TOKEN_BEDROCK")
        if not token:
            self._sign_with(session)
        # Given any key, the SDK does not look for credentials. `_sign` replaces the dummy one.
        return anthropic.AsyncAnthropicBedrock(
            api_key=token or "to-be-signed",
            aws_region=self._region,
            open_telemetry=False,
            **options,
        )

    def _sign_with(self, session: Any) -> None:
        with self._getting_credentials():
            self._source = session.get_credentials()
            if self._source is not None:
                self._renew()
        if self._source is None:
            cure = "set AWS_PROFILE, the AWS access keys or AWS_BEARER_TOKEN_BEDROCK"
            raise http_errors.no_credentials(self._judge, "AWS credential", cure)
        self._http.auth = self._sign

    def _is_stale(self) -> bool:
        return isinstance(self._source, RefreshableCredentials) and self._source.refresh_needed()

    def _renew(self) -> None:
        self._signer = SigV4Auth(self._source.get_frozen_credentials(), "bedrock", self._region)

    def _sign(self, request: httpx2.Request) -> httpx2.Request:
        signed = AWSRequest(request.method, str(request.url), data=request.content)
        self._signer.add_auth(signed)
        request.headers.update(signed.headers.items())
        return request
