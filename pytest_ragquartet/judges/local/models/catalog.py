"""The models that the embedded judge runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"


@dataclass(frozen=True)
class Model:
    """A text-pair classifier on Hugging Face. We ship its ONNX graph, without the weights."""

    role: str
    name: str
    revision: str
    sha256: Mapping[str, str]
    # Loading a graph takes several times the size of its weights, so a large one comes in stages.
    stages: int = 1

    @property
    def graphs(self) -> list[Path]:
        names = [self.role, *(f"{self.role}.{stage}" for stage in range(2, self.stages + 1))]
        return [Path(__file__).parent / "graphs" / f"{name}.onnx.gz" for name in names]


_BERT_TOKENIZER = "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66"

ENTAILMENT = Model(
    "entailment",
    "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
    "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    {
        WEIGHTS: "c03cd208bf920b4fbbb182a0535859a566e8acc3477d2b536bf87b769978524b",
        TOKENIZER: "7aa118770f066a74530d161c7d0b994d0629cc0ff3a0df213f184192773f960a",
    },
    stages=6,
)
QUICK_ENTAILMENT = Model(
    "quick_entailment",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    {
        WEIGHTS: "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707",
        TOKENIZER: "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202",
    },
    stages=2,
)
ANSWERING = Model(
    "answering",
    "cross-encoder/qnli-electra-base",
    "c7dea87c98b2269a935686c31336e97e837cbbeb",
    {
        WEIGHTS: "40ad4b33060068ccbcf22706e43a50df4d4f3e669b676a1caab51de0a15c0085",
        TOKENIZER: _BERT_TOKENIZER,
    },
)
RANKING = Model(
    "ranking",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    {
        WEIGHTS: "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
        TOKENIZER: _BERT_TOKENIZER,
    },
)
MODELS = (ENTAILMENT, QUICK_ENTAILMENT, ANSWERING, RANKING)
