"""Fetches the models' files from Hugging Face."""

import warnings
from pathlib import Path

from huggingface_hub import constants, hf_hub_download

from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.judges.local.catalog import Model
from pytest_ragquartet.text import shorten

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"


def download(model: Model, filename: str) -> Path:
    """The file's path. A pinned revision that is on disk takes no network call."""
    # Its environment variable is read on import, which the user's code may have done already.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        with warnings.catch_warnings():
            # Advice about symbolic links or tokens must not fail a run under `-W error`.
            warnings.filterwarnings("ignore", module="huggingface_hub")
            return Path(hf_hub_download(model.name, filename, revision=model.revision))
    except Exception as error:  # The HTTP client, the Xet client and the disk share no base class.
        raise JudgeUnavailable(
            f"The embedded judge could not download {model.name} "
            f"({type(error).__name__}: {shorten(str(error), 120)}). Run once with access to "
            "huggingface.co and 1 GB of free disk, or set HF_HOME to a folder that holds the model."
        ) from error
