"""Errors whose message is written for the user, and is shown without our traceback."""

from typing import Self


class RagError(Exception):
    """The base class of this package's errors."""


class SetupError(RagError):
    """A bad setting, golden file or marker. Nothing runs."""


class RowError(RagError):
    """One row could not be scored."""

    def again(self) -> Self:
        """A copy without the traceback, to store or to raise for another row."""
        return type(self)(*self.args)


class NotAsked(RowError):
    """A dry run left the request unsent."""


class CacheMiss(RowError):
    """A replay needs what was never recorded."""

    @classmethod
    def of(cls, missing: str, cause: str, cache_dir: str) -> Self:
        return cls(
            f"The cache has no {missing} for this row: {cause}.\n"
            "To record it, run the same command with --rag-cache=auto, then commit "
            f"{cache_dir}."
        )


class BadReply(RowError):
    """The judge's reply cannot be used. The request is sent again."""


class Rejected(RowError):
    """The judge's server refused the request, for a reason that we do not know."""


class JudgeBusy(RowError):
    """A temporary error of the judge's server. The request is sent again after a pause."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(JudgeBusy):
    """The server wants fewer requests. Fewer are sent at once, and this one again after a pause."""


class JudgeUnavailable(RowError):
    """The judge cannot answer any request of this run, so no more are sent."""


class NoCredentials(JudgeUnavailable):
    """The judge needs a key, and has none."""


class RunStopped(JudgeUnavailable):
    """Every later row would get the same error, so the run stops at this row."""
