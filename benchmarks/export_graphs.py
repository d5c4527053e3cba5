"""Export the embedded judge's models as ONNX graphs without weights, and compare them with torch.

Run it from the root of the repository, in a venv of its own, since transformers and the `local`
extra want different versions of tokenizers:

    pip install torch==2.13.0 transformers==5.27.1 onnx onnxruntime
    python -m benchmarks.export_graphs
"""

import gzip
import io
import json
from pathlib import Path

import numpy as np
import onnx
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from pytest_ragquartet.judges.local.catalog import MODELS, Model
from pytest_ragquartet.judges.local.download import WEIGHTS, download
from pytest_ragquartet.judges.local.runtime import Network

INPUTS = ["input_ids", "token_type_ids"]
PAIRS = [("Who won?", "Ada won."), ("The shop opens at nine. " * 70, "It opens late.")]
TOLERANCE = 1e-4


class Logits(torch.nn.Module):
    """One pair without padding, so no attention mask."""

    def __init__(self, classifier: torch.nn.Module) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, input_ids: torch.Tensor, token_type_ids: torch.Tensor) -> torch.Tensor:
        return self.classifier(input_ids=input_ids, token_type_ids=token_type_ids).logits


def trace(module: Logits, inputs: dict[str, torch.Tensor]) -> onnx.ModelProto:
    buffer = io.BytesIO()
    torch.onnx.export(
        module,
        tuple(inputs.values()),
        buffer,
        dynamo=False,
        opset_version=17,
        do_constant_folding=False,
        input_names=INPUTS,
        output_names=["logits"],
        dynamic_axes={name: {1: "tokens"} for name in INPUTS},
    )
    exported = onnx.load_from_string(buffer.getvalue())
    for node in exported.graph.node:
        # These can hold stack traces, with the paths of the machine that made them.
        node.ClearField("doc_string")
        node.ClearField("metadata_props")
    return exported


def point_at_weights(graph: onnx.GraphProto, weights: Path) -> None:
    """Replace each weight by its place in the safetensors file, which the revision pins."""
    with weights.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()
    for tensor in graph.initializer:
        entry = header[tensor.name.removeprefix("classifier.")]
        first, end = entry["data_offsets"]
        onnx.external_data_helper.set_external_data(tensor, WEIGHTS, start + first, end - first)
        tensor.ClearField("raw_data")
        if entry["dtype"] == "F16":
            widen_on_use(graph, tensor)


def widen_on_use(graph: onnx.GraphProto, tensor: onnx.TensorProto) -> None:
    """Keep a weight in half precision, as stored, and compute in single precision."""
    tensor.data_type = onnx.TensorProto.FLOAT16
    if tensor.name.endswith("word_embeddings.weight"):
        # Widening the rows that are looked up, not the whole table, saves 400 MB.
        place, lookup = next((i, n) for i, n in enumerate(graph.node) if tensor.name in n.input)
        wide, place = lookup.output[0], place + 1
        narrow = lookup.output[0] = f"{wide}.half"
    else:
        wide, place = tensor.name, 0
        narrow = tensor.name = f"{wide}.half"
    cast = onnx.helper.make_node("Cast", [narrow], [wide], to=onnx.TensorProto.FLOAT)
    graph.node.insert(place, cast)


def export(model: Model) -> None:
    weights = download(model, WEIGHTS)
    tokenizer = AutoTokenizer.from_pretrained(model.name, revision=model.revision)
    classifier = AutoModelForSequenceClassification.from_pretrained(
        model.name, revision=model.revision, attn_implementation="eager", dtype=torch.float32
    )
    module = Logits(classifier).eval()
    encodings = [
        tokenizer(*pair, return_tensors="pt", return_token_type_ids=True) for pair in PAIRS
    ]
    samples = [{name: encoding[name] for name in INPUTS} for encoding in encodings]

    exported = trace(module, samples[0])
    point_at_weights(exported.graph, weights)
    model.graph.write_bytes(gzip.compress(exported.SerializeToString(), mtime=0))

    network = Network(model, weights)
    for sample in samples:
        ours = network.logits(**{name: ids[0].tolist() for name, ids in sample.items()})
        np.testing.assert_allclose(ours, module(**sample)[0].tolist(), atol=TOLERANCE)
    print(f"{model.graph.name}: {model.graph.stat().st_size} bytes, agrees with torch")


if __name__ == "__main__":
    for each in MODELS:
        export(each)
