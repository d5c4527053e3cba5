"""The pipeline that gives back what the golden row recorded."""

from collections.abc import Mapping
from typing import Any

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case


def recorded_pipeline(question: str, case: Case) -> Mapping[str, Any]:
    if "contexts" not in case.recorded:
        raise RowError(
            'The pipeline is "recorded", but the row has no "contexts".\n'
            'Add its "answer" and "contexts", with [] if nothing was retrieved.'
        )
    return case.recorded
