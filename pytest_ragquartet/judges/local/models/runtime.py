"""Runs a text-pair classifier on the CPU."""

import ctypes
import gzip
import math
import mmap
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

from pytest_ragquartet.errors import JudgeUnavailable, RowError
from pytest_ragquartet.judges.local.models.catalog import TOKENIZER, WEIGHTS, Model
from pytest_ragquartet.judges.local.models.download import locate
from pytest_ragquartet.judges.local.text.language import USE_CLAUDE
from pytest_ragquartet.text import shorten, well_formed

# Once onnxruntime is imported it is too late to keep its telemetry from starting.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

TOKEN_LIMIT = 512
# The input by which a stage of a graph gets the output of the stage before it.
STATE = "state"

# Loading takes more memory than running, so models take turns at it.
_LOADING = threading.Lock()

_PairTokenizer = Callable[[str, str], tokenizers.Encoding]


def _pair_tokenizer(file: Path) -> _PairTokenizer:
    """It neither pads nor cuts, whatever the file says."""
    tokenizer: Any = tokenizers.Tokenizer.from_file(str(file))
    if hasattr(tokenizer, "compile"):  # tokenizers 1.0 and later
        compiled = tokenizer.compile()
        return lambda *pair: compiled.encode(pair, padding=None, truncation=None)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return lambda *pair: tokenizer.encode(*pair)


class Network:
    """Our graph, with the downloaded weights to which it points."""

    def __init__(self, model: Model, weights: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.enable_cpu_mem_arena = False
        # Each core works on an answer of its own, so no sum depends on the number of cores.
        options.intra_op_num_threads = 1
        # The session reads the mapped file in place, so the map must live as long as it does.
        with weights.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._weights = np.frombuffer(mapped, np.uint8)
        options.add_session_config_entry(
            "session.use_external_initializer_file_buffers_directly", "1"
        )
        if add_weights := getattr(options, "add_external_initializers_from_files_in_memory", None):
            add_weights([WEIGHTS], [self._weights], [self._weights.size])
        else:
            # Older releases, such as the last for Intel Macs, open the file themselves.
            options.add_session_config_entry(
                "session.model_external_initializers_file_folder_path", str(weights.parent)
            )
        self._stages = []
        for file_of_stage in model.graphs:
            graph = gzip.decompress(file_of_stage.read_bytes())
            self._stages.append(
                onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
            )
            # The session has repacked most of its weights. The rest are read again when needed.
            if hasattr(mmap, "MADV_DONTNEED"):
                mapped.madvise(mmap.MADV_DONTNEED)
        # glibc would keep the hundreds of megabytes that repacking has freed.
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)

    def logits(self, input_ids: list[int], token_type_ids: list[int]) -> list[float]:
        values = {
            "input_ids": np.array(input_ids, dtype=np.int64),
            "token_type_ids": np.array(token_type_ids, dtype=np.int64),
        }
        for stage in self._stages:
            feed = {wanted.name: values[wanted.name] for wanted in stage.get_inputs()}
            values[STATE] = stage.run(None, feed)[0]
        return [float(logit) for logit in values[STATE][0]]


class Classifier:
    """Scores one pair at a time, without padding, so that no score depends on its neighbours."""

    def __init__(self, model: Model, tokenizer_of: "Classifier | None" = None) -> None:
        """With `tokenizer_of`, two models share one tokenizer. DeBERTa's takes 150 MB."""
        self._model = model
        self._tokenizer_of = tokenizer_of
        self._files = {name: locate(model, name) for name in (TOKENIZER, WEIGHTS)}
        self._network: Network | None = None

    def load(self) -> Network:
        if self._network is None:
            if self._tokenizer_of:
                self._tokenizer_of.load()
            with _LOADING:
                self._network = self._network or self._open()
        return self._network

    def _open(self) -> Network:
        weights = self._files[WEIGHTS]
        try:
            other = self._tokenizer_of
            self._tokenizer: _PairTokenizer = (
                other._tokenizer if other else _pair_tokenizer(self._files[TOKENIZER])
            )
            return Network(self._model, weights)
        except Exception as error:  # onnxruntime's errors share no narrower base class.
            # Files in the user's own folder have passed their checksums.
            in_cache = weights.parent.name == self._model.revision
            cure = f" Delete {weights.parents[2]} to have it downloaded again." if in_cache else ""
            raise JudgeUnavailable(
                f"The embedded judge could not load {self._model.name} "
                f"({shorten(str(error), 120)}).{cure}"
            ) from error

    def log_odds(self, first: str, second: str) -> list[float]:
        """For each label, against all the others."""
        network = self.load()
        encoding = self._tokenizer(well_formed(first), well_formed(second))
        if len(encoding) > TOKEN_LIMIT:
            raise RowError(
                f"The embedded judge reads {TOKEN_LIMIT} tokens at a time, and "
                f'"{shorten(max(first, second, key=len), 60)}" is too long for that. {USE_CLAUDE}'
            )
        logits = network.logits(encoding.ids, encoding.type_ids)
        if len(logits) == 1:
            return logits
        return [
            logit - float(np.logaddexp.reduce(np.delete(logits, label)))
            for label, logit in enumerate(logits)
        ]


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
