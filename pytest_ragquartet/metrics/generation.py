"""The generator's metrics, computed from the judge's findings."""

from pytest_ragquartet.model import FAITHFULNESS, RELEVANCE
from pytest_ragquartet.protocols import Metric, Sample


def faithfulness(sample: Sample) -> float:
    """Supported claims / counted claims. An answer that claims nothing invents nothing."""
    counted = [claim for claim in sample.claims if not claim.minor]
    return sum(not claim.fails for claim in counted) / len(counted) if counted else 1.0


def relevance(sample: Sample) -> float:
    """Whether the answer addresses the question. An unanswerable one must be declined."""
    assert sample.reading is not None
    if sample.case.answerable:
        return sample.reading.relevance
    said_something = bool(sample.output.final_answer.strip())
    return float(said_something and sample.reading.stance == "declined")


METRICS = (
    Metric(name=FAITHFULNESS, half="generator", threshold=1.0, score=faithfulness, needs="claims"),
    Metric(name=RELEVANCE, half="generator", threshold=0.7, score=relevance, needs="reading"),
)
