"""The Messages API on a cloud, whose credentials may expire during a run."""

import asyncio
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from pytest_ragquartet.errors import JudgeBusy
from pytest_ragquartet.judges.llm.providers import Provider, http_errors
from pytest_ragquartet.judges.llm.providers.claude_api import MessagesApi
from pytest_ragquartet.judges.llm.providers.transport import httpx2


class CloudApi(MessagesApi):
    """We get the credentials. The SDK would do it later, when fixtures may have changed them."""

    # What the cloud's library raises when it cannot reach the source of credentials.
    unreachable: ClassVar[tuple[type[Exception], ...]]

    def __init__(self, judge: str, provider: Provider, model: str) -> None:
        super().__init__(judge, provider, model)
        self._renewing = asyncio.Lock()

    @abstractmethod
    def _is_stale(self) -> bool: ...

    @abstractmethod
    def _renew(self) -> None:
        """Get fresh credentials. It may block."""

    @contextmanager
    def _getting_credentials(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Only the type: the text may quote a key file or the output of a helper program.
            said = f"getting credentials failed with {type(error).__name__}"
            credentials = self._provider.credentials
            if isinstance(error, self.unreachable):
                raise JudgeBusy(f"{said}: check the network and {credentials}") from None
            raise http_errors.unusable(self._judge, f"Check {credentials}: {said}.") from None

    async def _post(self, body: dict[str, Any]) -> httpx2.Response:
        async with self._renewing:
            if self._is_stale():
                with self._getting_credentials():
                    await asyncio.to_thread(self._renew)
        return await super()._post(body)
