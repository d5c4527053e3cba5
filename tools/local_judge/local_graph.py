"""Writes a BERT, ELECTRA or DeBERTa-v3 classifier as an ONNX graph for one unpadded pair.

A traced graph repeats work that this one avoids: DeBERTa's position projections are constants
here, only the distances that occur are scored, and the last layer computes only the first token.
Most of the arithmetic is done in integers, unless `exact` is set.
"""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from pytest_ragquartet.judges.local.models.runtime import STATE

TOKENS = 512
_WIDE = 768
_RUNTIME = "com.microsoft"
# Seven bits: with eight, sums overflow on x86 processors that lack VNNI.
_LEVELS = 63.0
_BLOCK = 64
# A Hadamard matrix, scaled so that it keeps lengths.
_ROTATION = np.array(
    [[(-1) ** (row & column).bit_count() for column in range(_BLOCK)] for row in range(_BLOCK)]
) / math.sqrt(_BLOCK)
_TYPES = {"F16": TensorProto.FLOAT16, "F32": TensorProto.FLOAT}
_HEADS = {
    "bert": ("bert.pooler.dense", "Tanh", "classifier"),
    "electra": ("classifier.dense", "Gelu", "classifier.out_proj"),
    "deberta-v2": ("pooler.dense", "Gelu", "classifier"),
}


class Graph:
    """Nodes whose weights are places in a safetensors file, which the model's revision pins."""

    def __init__(self, weights: Path) -> None:
        with weights.open("rb") as file:
            self._header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            self._start = file.tell()
        self._filename = weights.name
        self._nodes: list[onnx.NodeProto] = []
        self._tensors: dict[str, TensorProto] = {}

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of a value, or else a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"c{len(self._tensors)}"
        array = np.array(value, np.float32 if np.asarray(value).dtype == float else np.int64)
        self._tensors[name] = numpy_helper.from_array(array, name)
        return name

    def _stored(self, name: str) -> str:
        entry = self._header[name]
        first, end = entry["data_offsets"]
        tensor = TensorProto(name=name, dims=entry["shape"], data_type=_TYPES[entry["dtype"]])
        tensor.data_location = TensorProto.EXTERNAL
        place = {"location": self._filename, "offset": self._start + first, "length": end - first}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._tensors[name] = tensor
        return name

    def _widened(self, value: str, name: str) -> str:
        is_half = self._header[name]["dtype"] == "F16"
        return self.op("Cast", value, to=TensorProto.FLOAT) if is_half else value

    def weight(self, name: str) -> str:
        return self._widened(self._stored(name), name)

    def rows(self, name: str, indexes: str) -> str:
        """Widening the rows that are looked up, not the whole table, saves most of the memory."""
        return self._widened(self.op("Gather", self._stored(name), indexes), name)

    def linear(self, name: str, x: str) -> str:
        weight, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("Gemm", x, weight, bias, transB=1)

    def _rotated(self, x: str, width: int) -> str:
        """Spreads each outlier over a block. Done to both factors, it keeps their product."""
        blocks = self.op("MatMul", self.op("Reshape", x, [-1, _BLOCK]), _ROTATION)
        return self.op("Reshape", blocks, [-1, width])

    def narrow_linear(self, name: str, x: str, *, has_outliers: bool = False) -> str:
        """In integers, with a scale for each token and each output. Weights shrink on loading."""
        op, weight = self.op, self.weight(f"{name}.weight")
        if has_outliers:
            width = self._header[f"{name}.weight"]["shape"][1]
            x, weight = self._rotated(x, width), self._rotated(weight, width)
        # Every copy of a weight that these steps make is in memory at once, so they make few.
        least, most = (op(end, weight, [1], keepdims=0) for end in ("ReduceMin", "ReduceMax"))
        step = op("Div", op("Max", op("Neg", least), most), _LEVELS)
        zero = op("Cast", op("Sub", step, step), to=TensorProto.INT8)
        steps = op("QuantizeLinear", weight, step, zero, axis=0)
        peak = op("ReduceMax", op("Abs", x), [1])
        factors = op("Div", x, peak), op("Transpose", steps), step
        product = op("DynamicQuantizeMatMul", *factors, domain=_RUNTIME)
        return op("Add", op("Mul", product, peak), self.weight(f"{name}.bias"))

    def model(self, inputs: list[str], output: str) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes,
            "classifier",
            [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", None])
                if name == STATE
                else helper.make_tensor_value_info(name, TensorProto.INT64, ["n"])
                for name in inputs
            ],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [None, None])],
            list(self._tensors.values()),
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)


class Encoder:
    def __init__(self, config: dict[str, Any], weights: Path, *, exact: bool = False) -> None:
        self._config = config
        self._weights = weights
        self._exact = exact
        self._is_relative = config["model_type"] == "deberta-v2"
        # Rotating slows the loading, which pays only where a model reads every claim.
        self._rotates = self._is_relative and config["hidden_size"] >= _WIDE
        self._root = config["model_type"].removesuffix("-v2")
        self._heads = config["num_attention_heads"]
        self._width = config["hidden_size"] // self._heads

    def build(self, stages: int) -> Iterator[onnx.ModelProto]:
        """Graphs to run in turn, each with an equal share of the layers."""
        layers = self._config["num_hidden_layers"]
        for stage in range(stages):
            graph = self._graph = Graph(self._weights)
            op = self._op = graph.op
            places = op("Range", 0, op("Size", "input_ids"), 1)
            x = STATE if stage else self._embed(places)
            if self._is_relative:
                self._prepare_distances(places)
            for layer in range(stage * layers // stages, (stage + 1) * layers // stages):
                x = self._layer(f"{self._root}.encoder.layer.{layer}", x, layer == layers - 1)
            if stage == stages - 1:
                pooler, activation, classifier = _HEADS[self._config["model_type"]]
                x = graph.linear(classifier, op(activation, graph.linear(pooler, x)))
            inputs = ["input_ids"] if self._is_relative else ["input_ids", "token_type_ids"]
            yield graph.model([*inputs, STATE] if stage else inputs, x)

    def _quick(self, name: str, x: str, *, has_outliers: bool = False) -> str:
        if self._exact or (has_outliers and not self._rotates):
            return self._graph.linear(name, x)
        return self._graph.narrow_linear(name, x, has_outliers=has_outliers)

    def _norm(self, name: str, x: str) -> str:
        scale, shift = (self._graph.weight(f"{name}.LayerNorm.{n}") for n in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return self._op("LayerNormalization", x, scale, shift, epsilon=epsilon)

    def _embed(self, places: str) -> str:
        name = f"{self._root}.embeddings"
        x = self._graph.rows(f"{name}.word_embeddings.weight", "input_ids")
        if not self._is_relative:
            for table, indexes in (("position", places), ("token_type", "token_type_ids")):
                rows = self._graph.rows(f"{name}.{table}_embeddings.weight", indexes)
                x = self._op("Add", x, rows)
        return self._norm(name, x)

    def _prepare_distances(self, places: str) -> None:
        """Which row of the position table each pair of tokens uses, and the range of those rows."""
        op, span = self._op, self._config["position_buckets"]
        table = [span + _bucket(distance, span // 2) for distance in range(1 - TOKENS, TOKENS)]
        distances = op("Sub", op("Unsqueeze", places, [1]), places)
        rows = op("Gather", table, op("Add", distances, TOKENS - 1))
        first, last = (op("Reshape", op(end, rows), [1]) for end in ("ReduceMin", "ReduceMax"))
        self._range = first, op("Add", last, 1)
        self._rows = op("Expand", op("Sub", rows, first), [self._heads, 1, 1])
        name = f"{self._root}.encoder"
        self._positions = self._norm(name, self._graph.weight(f"{name}.rel_embeddings.weight"))

    def _by_head(self, x: str, order: list[int]) -> str:
        split = self._op("Reshape", x, [-1, self._heads, self._width])
        return self._op("Transpose", split, perm=order)

    def _layer(self, name: str, x: str, is_last: bool) -> str:
        op, linear, quick = self._op, self._graph.linear, self._quick
        asking = op("Slice", x, [0], [1], [0]) if is_last else x
        suffix = "_proj" if self._is_relative else ""
        query, key, value = (
            f"{name}.attention.self.{n}{suffix}" for n in ("query", "key", "value")
        )
        queries = self._by_head(quick(query, asking), [1, 0, 2])
        keys = self._by_head(quick(key, x), [1, 2, 0])
        scores = op("MatMul", queries, keys)
        if self._is_relative:
            rows = op("Slice", self._rows, [0], [1], [1]) if is_last else self._rows
            far_keys = self._by_head(linear(key, self._positions), [1, 2, 0])
            far_queries = self._by_head(linear(query, self._positions), [1, 0, 2])
            to_place = op("MatMul", queries, op("Slice", far_keys, *self._range, [2]))
            from_place = op("MatMul", op("Slice", far_queries, *self._range, [1]), keys)
            scores = op("Add", scores, op("GatherElements", to_place, rows, axis=2))
            scores = op("Add", scores, op("GatherElements", from_place, rows, axis=1))
        scale = 1 / math.sqrt(self._width * (3 if self._is_relative else 1))
        shares = op("Softmax", op("Mul", scores, scale))
        mixed = op("MatMul", shares, self._by_head(quick(value, x), [1, 0, 2]))
        joined = op("Reshape", op("Transpose", mixed, perm=[1, 0, 2]), [0, -1])
        attended = quick(f"{name}.attention.output.dense", joined)
        x = self._norm(f"{name}.attention.output", op("Add", attended, asking))
        inner = op("Gelu", quick(f"{name}.intermediate.dense", x))
        # The inputs of this projection have outliers, which integers would blur.
        outer = quick(f"{name}.output.dense", inner, has_outliers=True)
        return self._norm(f"{name}.output", op("Add", outer, x))


def _bucket(distance: int, exact: int) -> int:
    """DeBERTa tells near distances apart exactly, and far ones on a logarithmic scale."""
    if abs(distance) <= exact:
        return distance
    share = math.log(abs(distance) / exact) / math.log((TOKENS - 1) / exact)
    return int(math.copysign(math.ceil(share * (exact - 1)) + exact, distance))
