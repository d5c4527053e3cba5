"""The models that the embedded judge runs."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Model:
    """A text-pair classifier on Hugging Face. We ship its ONNX graph, without the weights."""

    role: str
    name: str
    revision: str

    @property
    def graph(self) -> Path:
        return Path(__file__).parent / "graphs" / f"{self.role}.onnx.gz"


ENTAILMENT = Model(
    "entailment",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
)
ANSWERING = Model(
    "answering",
    "cross-encoder/qnli-electra-base",
    "c7dea87c98b2269a935686c31336e97e837cbbeb",
)
RANKING = Model(
    "ranking",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
)
MODELS = (ENTAILMENT, ANSWERING, RANKING)
