"""Finds the models' files: in the user's folder, or by way of Hugging Face."""

import hashlib
import os
import sys
import warnings
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.judges.local.models.catalog import MODELS, Model
from pytest_ragquartet.text import shorten

FOLDER_VARIABLE = "RAGQUARTET_MODELS"


def locate(model: Model, filename: str) -> Path:
    folder = os.environ.get(FOLDER_VARIABLE)
    if folder:
        return _in_folder(Path(folder).expanduser(), model, filename)
    return download(model, filename)


def _in_folder(folder: Path, model: Model, filename: str) -> Path:
    """The cache key names the pinned revision, so no other file may stand in for it."""
    path = folder / model.name / filename
    try:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == model.sha256[filename]:
                return path
        fault = "is not the file of the pinned revision"
    except OSError as error:
        fault = f"cannot be read ({error.strerror})"
    raise JudgeUnavailable(
        f"{FOLDER_VARIABLE} is set, but {path} {fault}. Fill the folder with:\n{_commands(folder)}"
    )


def download(model: Model, filename: str) -> Path:
    """The file's path. A pinned revision that is on disk takes no network call."""
    # Its environment variable is read on import, which the user's code may have done already.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        # The hub draws its progress bar only in a terminal, and a CI log should not go silent.
        if not try_to_load_from_cache(model.name, filename, revision=model.revision):
            sys.stderr.write(f"The embedded judge is downloading {model.name}/{filename}.\n")
        with warnings.catch_warnings():
            # Advice about symbolic links or tokens must not fail a run under `-W error`.
            warnings.filterwarnings("ignore", module="huggingface_hub")
            return Path(hf_hub_download(model.name, filename, revision=model.revision))
    except Exception as error:  # The HTTP client, the Xet client and the disk share no base class.
        raise JudgeUnavailable(
            f"The embedded judge could not download {model.name} "
            f"({type(error).__name__}: {shorten(str(error), 120)}). Run once with access to "
            "huggingface.co and 2 GB of free disk under HF_HOME. Or run these commands where "
            f"there is access, copy the folder here and set {FOLDER_VARIABLE} to its path:\n"
            f"{_commands(Path('models'))}"
        ) from error


def _commands(folder: Path) -> str:
    return "\n".join(
        f"  hf download {model.name} {' '.join(model.sha256)} --revision {model.revision} "
        f'--local-dir "{folder / model.name}"'
        for model in MODELS
    )
