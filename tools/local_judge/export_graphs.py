"""Write the embedded judge's models as ONNX graphs without weights, and compare them with torch.

Run it from the root of the repository, in a venv of its own:

    pip install torch==2.13.0 transformers==5.27.1 onnx onnxruntime -e ".[local]"
    python tools/local_judge/export_graphs.py [ROLE...]
"""

import gzip
import sys

import numpy as np
import torch
from local_graph import Encoder
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from pytest_ragquartet.judges.local.models.catalog import MODELS, WEIGHTS, Model
from pytest_ragquartet.judges.local.models.download import download
from pytest_ragquartet.judges.local.models.runtime import Network

INPUTS = ["input_ids", "token_type_ids"]
PAIRS = [("Who won?", "Ada won."), ("The shop opens at nine. " * 70, "It opens late.")]
TOLERANCES = {True: 1e-4, False: 0.5}


def export(model: Model) -> None:
    weights = download(model, WEIGHTS)
    tokenizer = AutoTokenizer.from_pretrained(model.name, revision=model.revision)
    classifier = AutoModelForSequenceClassification.from_pretrained(
        model.name, revision=model.revision, attn_implementation="eager", dtype=torch.float32
    ).eval()
    # The exact graph proves the wiring. The other is written last, and ships.
    for exact, tolerance in TOLERANCES.items():
        encoder = Encoder(classifier.config.to_dict(), weights, exact=exact)
        for file, graph in zip(model.graphs, encoder.build(model.stages), strict=True):
            file.write_bytes(gzip.compress(graph.SerializeToString(), mtime=0))
        network = Network(model, weights)
        for pair in PAIRS:
            encoding = tokenizer(*pair, return_tensors="pt", return_token_type_ids=True)
            sample = {name: encoding[name] for name in INPUTS}
            ours = network.logits(**{name: ids[0].tolist() for name, ids in sample.items()})
            theirs = classifier(**sample).logits[0].tolist()
            np.testing.assert_allclose(ours, theirs, atol=tolerance)
    print(f"{model.role} agrees with torch")


if __name__ == "__main__":
    for each in MODELS:
        if each.role in sys.argv[1:] or not sys.argv[1:]:
            export(each)
