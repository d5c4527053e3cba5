"""The pipeline that gives back what the golden row recorded."""

from pytest_ragquartet.errors import RowError
from pytest_ragquartet.model import Case, RagOutput
from pytest_ragquartet.pipelines.output import as_output


def recorded_output(case: Case, doc_id_field: str) -> RagOutput | RowError:
    if "contexts" not in case.recorded:
        return RowError(
            'The pipeline is "recorded", but the row has no "contexts".\n'
            'Add its "answer" and "contexts", with [] if nothing was retrieved.'
        )
    try:
        return as_output(case.recorded, doc_id_field)
    except RowError as fault:
        return fault.again()
