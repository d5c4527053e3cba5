"""Runs a text-pair classifier on the CPU."""

import gzip
import math
import os
import threading
from pathlib import Path

import numpy as np
import tokenizers

from pytest_ragquartet.errors import JudgeUnavailable, RowError
from pytest_ragquartet.judges.local.catalog import Model
from pytest_ragquartet.judges.local.download import TOKENIZER, WEIGHTS, download
from pytest_ragquartet.judges.local.language import USE_CLAUDE
from pytest_ragquartet.text import shorten, well_formed

# Once onnxruntime is imported it is too late to keep its telemetry from starting.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

TOKEN_LIMIT = 512

# One run already uses every core; more at once would only multiply the memory.
_RUNNING = threading.Lock()


class Network:
    """Our graph, with the downloaded weights to which it points."""

    def __init__(self, model: Model, weights: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.enable_cpu_mem_arena = False
        # Idle threads of one model would spin while another model, or the pipeline, runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # The session reads the mapped file in place, so the map must live as long as it does.
        self._weights = np.memmap(weights, mode="r")
        options.add_session_config_entry(
            "session.use_external_initializer_file_buffers_directly", "1"
        )
        options.add_external_initializers_from_files_in_memory(
            [WEIGHTS], [self._weights], [self._weights.size]
        )
        graph = gzip.decompress(model.graph.read_bytes())
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"]
        )

    def logits(self, input_ids: list[int], token_type_ids: list[int]) -> list[float]:
        columns = {"input_ids": input_ids, "token_type_ids": token_type_ids}
        feed = {
            wanted.name: np.array([columns[wanted.name]], dtype=np.int64)
            for wanted in self._session.get_inputs()
        }
        with _RUNNING:
            return [float(logit) for logit in self._session.run(None, feed)[0][0]]


class Classifier:
    """Scores one pair at a time, without padding, so that no score depends on its neighbours."""

    def __init__(self, model: Model) -> None:
        tokenizer, weights = download(model, TOKENIZER), download(model, WEIGHTS)
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer).compile()
            self._network = Network(model, weights)
        except Exception as error:  # onnxruntime's errors share no narrower base class.
            raise JudgeUnavailable(
                f"The embedded judge could not load {model.name} ({shorten(str(error), 120)}). "
                f"Delete {weights.parents[2]} to have it downloaded again."
            ) from error

    def fits(self, first: str, second: str) -> bool:
        return len(self._encode(first, second)) <= TOKEN_LIMIT

    def probabilities(self, first: str, second: str) -> list[float]:
        """One for each label."""
        return _softmax(self._logits(first, second))

    def probability(self, first: str, second: str, midpoint: float = 0.0) -> float:
        """For a model with one output. `midpoint` is the logit that counts as even odds."""
        return _softmax([*self._logits(first, second), midpoint])[0]

    def _encode(self, first: str, second: str) -> tokenizers.Encoding:
        pair = (well_formed(first), well_formed(second))
        return self._tokenizer.encode(pair, padding=None, truncation=None)

    def _logits(self, first: str, second: str) -> list[float]:
        encoding = self._encode(first, second)
        if len(encoding) > TOKEN_LIMIT:
            raise RowError(
                f"The embedded judge reads {TOKEN_LIMIT} tokens at a time, and "
                f'"{shorten(max(first, second, key=len), 60)}" is too long for that. {USE_CLAUDE}'
            )
        return self._network.logits(encoding.ids, encoding.type_ids)


def _softmax(logits: list[float]) -> list[float]:
    """Rounded, so that the last bits of a CPU's arithmetic do not show."""
    odds = [math.exp(logit) for logit in logits]
    return [round(each / sum(odds), 2) for each in odds]
