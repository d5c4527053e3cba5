"""The embedded judge's cache key, and how it starts or fails to."""

import gzip
import hashlib
import os
import subprocess
import sys
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from judge_server import LoopbackServer

from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.judges import local
from pytest_ragquartet.judges.local import LocalJudge
from pytest_ragquartet.judges.local.models.catalog import (
    ENTAILMENT,
    MODELS,
    QUICK_ENTAILMENT,
    TOKENIZER,
    WEIGHTS,
)
from pytest_ragquartet.judges.local.models.download import FOLDER_VARIABLE, locate

DIGEST_OF_VERSION = {"5": "591ce076b56389ed"}

START = """
from pytest_ragquartet.errors import JudgeUnavailable
from pytest_ragquartet.judges.local import LocalJudge
judge = LocalJudge()
print(judge.recipe("read_answer"), judge.recipe("check_claims"))
try:
    judge.start()
except JudgeUnavailable as error:
    print("unavailable:", error)
"""


def run(*arguments, **variables):
    ours = ("HF_", FOLDER_VARIABLE)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    command = [sys.executable, "-W", "error", *arguments]
    done = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def empty_hub(tmp_path):
    """The variables that point at a hub without models, and the paths asked of it."""
    requests = []

    class NotFound(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD

    server = LoopbackServer(NotFound)
    yield {"HF_HOME": str(tmp_path), "HF_ENDPOINT": server.url, "no_proxy": "127.0.0.1"}, requests
    server.stop()


def test_the_version_changes_with_the_logic():
    digest = hashlib.sha256()
    for source in sorted(Path(local.__file__).parent.rglob("*.py"), key=lambda path: path.parts):
        digest.update(source.read_text(encoding="utf-8").encode())
    for model in MODELS:
        for graph in model.graphs:
            digest.update(gzip.decompress(graph.read_bytes()))
    assert DIGEST_OF_VERSION.get(LocalJudge.version) == digest.hexdigest()[:16], (
        "The judge changed. If any reply can differ, raise LocalJudge.version. "
        "Then record the new digest."
    )


def test_the_recipes_pin_every_model():
    recipes = [LocalJudge().recipe(kind) for kind in ("read_answer", "check_claims")]
    assert {recipe["version"] for recipe in recipes} == {LocalJudge.version}
    assert recipes[0]["models"] | recipes[1]["models"] == {m.name: m.revision for m in MODELS}
    assert ENTAILMENT.name not in recipes[0]["models"]


def test_without_the_extra_only_start_fails():
    extra = "huggingface_hub numpy onnxruntime py3langid sentencex snowballstemmer tokenizers"
    hide = f"import sys; sys.modules.update(dict.fromkeys({extra.split()}))"
    output = run("-c", hide + START)
    assert ENTAILMENT.revision in output
    assert "reinstall pytest-ragquartet with its `local` extra" in output


def test_a_failed_download_gives_the_cure(empty_hub):
    variables, requests = empty_hub
    output = run("-c", START, **variables)
    assert f"could not download {QUICK_ENTAILMENT.name}" in output
    assert f"is downloading {QUICK_ENTAILMENT.name}/" in output
    assert "HF_HOME" in output
    assert FOLDER_VARIABLE in output
    for model in MODELS:
        command = f"hf download {model.name} {WEIGHTS} {TOKENIZER} --revision {model.revision}"
        assert command in output
    assert requests


def test_files_on_disk_take_no_request_and_damaged_ones_are_named(empty_hub, tmp_path):
    variables, requests = empty_hub
    folders = {m.name: tmp_path / "hub" / f"models--{m.name.replace('/', '--')}" for m in MODELS}
    for model in MODELS:
        snapshot = folders[model.name] / "snapshots" / model.revision
        snapshot.mkdir(parents=True)
        for name in model.sha256:
            (snapshot / name).write_text("damaged")
    assert f"Delete {folders[QUICK_ENTAILMENT.name]} " in run("-c", START, **variables)
    assert not requests


def test_a_folder_of_models_must_hold_the_pinned_files(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    model = replace(QUICK_ENTAILMENT, sha256={WEIGHTS: hashlib.sha256(b"pinned").hexdigest()})
    path = tmp_path / model.name / WEIGHTS
    with pytest.raises(JudgeUnavailable, match=r"cannot be read.*\n  hf download "):
        locate(model, WEIGHTS)
    path.parent.mkdir(parents=True)
    path.write_bytes(b"fine-tuned")
    with pytest.raises(JudgeUnavailable, match="not the file of the pinned revision"):
        locate(model, WEIGHTS)
    path.write_bytes(b"pinned")
    assert locate(model, WEIGHTS) == path
