"""`--rag-prune`."""

from collections.abc import Iterator, Sequence

from pytest_ragquartet.engine.judge_service import JudgeService
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.session.extent import Extent
from pytest_ragquartet.session.paths import shown_path
from pytest_ragquartet.session.sets import GoldenSet
from pytest_ragquartet.text import counted


def prune(sets: Sequence[GoldenSet], extent: Extent, judge_service: JudgeService) -> Iterator[str]:
    """Yields what it did, or raises a `SetupError` that says why it did nothing."""
    if reason := extent.flaw or extent.gap(sets):
        raise SetupError(f"The cache was not pruned, since {reason}.")
    for folder, (removed, unreadable) in judge_service.prune().items():
        shown = shown_path(extent.config, folder)
        yield f"pruned: {counted(removed, 'unused entry', 'unused entries')} from {shown}"
        for path in unreadable:
            yield f"  kept {shown_path(extent.config, path)}: damaged, or of a newer format"
