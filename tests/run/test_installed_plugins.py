"""`evaluate` finds the hooks of installed plugins, as pytest does."""

import sys

import pytest
from project import row

from pytest_ragquartet import evaluate
from pytest_ragquartet.errors import SetupError

HOOK = """
def pytest_ragquartet_metrics():
    raise SystemError("the hook was called")
"""


@pytest.fixture
def install(project, monkeypatch):
    def write(entry, files):
        project.write("site/acme-1.dist-info/METADATA", "Name: acme\nVersion: 1\n")
        project.write("site/acme-1.dist-info/entry_points.txt", f"[pytest11]\nacme = {entry}\n")
        for name, text in files.items():
            project.write(f"site/{name}", text)
        monkeypatch.syspath_prepend(project.path / "site")

    return write


def run():
    return evaluate([row("a")], lambda question, case: case.metadata["gives"])


@pytest.mark.parametrize(
    ("entry", "files"),
    [
        ("acme.plugin", {"acme/__init__.py": "", "acme/plugin.py": HOOK}),
        ("acme", {"acme.py": "from common import *", "common.py": HOOK}),
        (
            "acme:plugin",
            {"acme.py": "import common as plugin", "common.py": HOOK},
        ),
    ],
)
def test_its_hooks_are_called(install, entry, files):
    install(entry, files)
    with pytest.raises(Exception, match="the hook was called"):
        run()


def test_a_file_that_cannot_be_read_hides_no_hook(install, project):
    install("acme.plugin", {"acme/__init__.py": "", "acme/plugin/__init__.py": HOOK})
    (project.path / "site/acme/folder.py").mkdir()
    with pytest.raises(Exception, match="the hook was called"):
        run()


def test_one_with_our_hooks_that_cannot_be_imported_is_an_error(install):
    install("acme", {"acme.py": f"import not_installed\n{HOOK}"})
    with pytest.raises(SetupError, match=r"(?s)Loading the plugin acme.*not_installed"):
        run()


def test_others_are_not_imported(install):
    install("acme", {"acme.py": ""})
    assert run().passed
    assert "acme" not in sys.modules
