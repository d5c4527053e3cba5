"""Faults whose message is written for the user, and is shown without a traceback of ours."""


class RagError(Exception):
    """The base of them all."""


class SetupError(RagError):
    """A bad setting, golden file or marker. Nothing runs."""


class RowError(RagError):
    """One row could not be scored."""


class BadReply(RowError):
    """The judge's reply cannot be used. The request is sent again."""


class JudgeBusy(RowError):
    """A passing fault of the judge's server. The request is sent again after a pause."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(JudgeBusy):
    """The server wants fewer requests. Fewer are sent at once, and this one again after a pause."""


class JudgeUnavailable(RowError):
    """The judge cannot answer any request of this run, so no more are sent."""
