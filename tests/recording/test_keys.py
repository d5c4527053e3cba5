"""What is in the key of a recorded call, and what is not."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.hashing import digest
from pytest_ragquartet.recording.dependencies import describe


class Client:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def complete(self, messages, **options):
        return messages


@dataclass
class Config:
    prompt: str


@pytest.fixture
def key(tmp_path):
    for name in ("prompts/a.txt", "shared/b.txt"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("one")
    (tmp_path / "prompts/linked").symlink_to(tmp_path / "shared")
    return lambda depends_on=(), **held: describe(Client(**held).complete, depends_on, (), tmp_path)


@pytest.mark.parametrize(
    ("depends_on", "edited"),
    [
        ({"prompts/a.txt", "model-a"}, "prompts/a.txt"),
        ([frozenset({Path("prompts")})], "prompts/a.txt"),
        ("prompts/*", "prompts/a.txt"),
        ("prompts/*.txt", "prompts/new.txt"),
        ("prompts/[ab].t?t", "prompts/a.txt"),
        (Path("prompts/**/*.txt"), "shared/b.txt"),
        ("prompts", "shared/b.txt"),
        (Config("prompts/a.txt"), "prompts/a.txt"),
    ],
)
def test_an_edit_changes_the_key(key, tmp_path, depends_on, edited):
    before = key(depends_on)
    assert key(depends_on) == before
    (tmp_path / edited).write_text("two")
    assert key(depends_on) != before


def test_a_circle_of_links_ends(key, tmp_path):
    before = key("prompts")
    (tmp_path / "shared/back").symlink_to(tmp_path / "prompts")
    assert key("prompts") == before


@pytest.mark.parametrize("pattern", ["promts/*", "*.mustache", "**/x"])
def test_a_glob_that_matches_nothing_is_refused(key, pattern):
    with pytest.raises(SetupError, match="no such file"):
        key(pattern)


@pytest.mark.parametrize(
    "held",
    [
        lambda name: {"options": {"model": name, "client": object()}},
        lambda name: {"options": {"routes": [{"model_path": name}]}},
        lambda name: {"fallbacks": [name]},
        lambda name: {"model_path": f"/models/{name}.gguf"},
        lambda name: {"checkpoint_dir": Path(name)},
        lambda name: {"model": Path(name)},
        lambda name: {"llm": Client(model=name)},
    ],
)
def test_a_model_name_is_in_the_key(key, held):
    assert key(**held("a")) == key(**held("a")) != key(**held("b"))


def test_a_model_name_in_a_partial_is_in_the_key(tmp_path):
    first, second = (partial(Client().complete, model_path=name) for name in "ab")
    assert describe(first, (), (), tmp_path) != describe(second, (), (), tmp_path)


def test_what_says_nothing_about_the_model_leaves_the_key_as_it_was(key, tmp_path):
    held = {"options": {"api_key": "k"}, "calls": ["q"], "seen": [], "cache_dir": "/x"}
    assert key(**held, root=tmp_path, headers={"Authorization": "k"}) == key()
    assert key({"b", "a", "Why?"})["depends_on"] == digest(["Why?", "a", "b"])
    assert key(model_path=str(tmp_path / "m.gguf")) == key(model_path="m.gguf")
