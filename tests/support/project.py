"""A small user's project, written and run through pytester."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from pytest_ragquartet.store.baseline import as_json, read_baseline

PAGES = {
    "returns": "Returns take 30 days. Keep the receipt.",
    "shipping": "Shipping is free.",
    "warranty": "Frames last 5 years.",
}
GOOD, REFUSAL = "Returns take 30 days.", "Sorry, the pages do not say."
# Each row says what the pipeline gives for it, under "gives".
PIPELINE = """
import pytest

def answer(question, case):
    with open(CALLS, "a") as calls:
        print(case.id, file=calls)
    return case.metadata["gives"]

@pytest.fixture(scope="session")
def rag_pipeline():
    return answer
"""
# For a conftest: the user's tests run before the built-in rows, so they do the rows' work.
TESTS_FIRST = """
@pytest.hookimpl(trylast=True)
def pytest_collection_finish(session):
    session.items.reverse()
"""
# With this environment's programs, though it may not be activated.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
OPTIONAL_PLUGINS = (
    "randomly",
    "asyncio",
    "hypothesispytest",
    "anyio",
    "xdist",
    "rerunfailures",
    "recording",
    "respx",
    "pytest_forked",
)


def program(name):
    """Skips the test if it is missing, except in CI, which installs it."""
    if not (found := shutil.which(name, path=PATH)):
        (pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip)(f"needs {name}")
    return found


def git(*arguments, check=True):
    """Runs git in the current folder, which pytester makes the project's."""
    who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    command = [program("git"), *who, *map(str, arguments)]
    return subprocess.run(command, check=check, capture_output=True, text=True)


def examples(page, language):
    """The code blocks of a page of the manual."""
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def row(id, got=("returns",), answer=GOOD, wanted=("returns",), **fields):
    contexts = [{"id": page, "text": PAGES.get(page, f"About {page}.")} for page in got]
    return {
        "id": id,
        "question": f"What about {id}?",
        "relevant_ids": wanted and list(wanted),
        "gives": {"answer": answer, "contexts": contexts},
        **fields,
    }


def miss(id, **fields):
    return row(id, got=["shipping", "warranty"], answer=REFUSAL, **fields)


def invention(id, **fields):
    """Faithfulness 0.5."""
    return row(id, answer=f"{GOOD} Parking is free.", **fields)


def distinct(count, **fields):
    """Healthy rows that share no request."""
    return [row(f"r{n:02}", got=["returns", f"page{n}"], **fields) for n in range(count)]


MIXED_ROWS = [
    row("a"),
    miss("b"),
    invention("c"),
    row("d", gives=None),
    miss("e", known_bad={"context_recall": "later"}),
]


def without_times(report):
    """Reads a JSON report without its time and seconds, so that two runs can be compared."""

    def timeless(fields):
        return {name: value for name, value in fields.items() if name != "seconds"}

    fields = json.loads(report, object_hook=timeless)
    return {name: value for name, value in fields.items() if name != "time"}


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self.conftest()
        self.settings()

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def conftest(self, more="", name="conftest.py"):
        calls = f"CALLS = {str(self.path / 'calls.txt')!r}\n"
        self.write(name, calls + PIPELINE + textwrap.dedent(more))

    def no_conftest(self):
        (self.path / "conftest.py").unlink()

    def settings(self, table="", golden="golden.jsonl", name="pyproject.toml"):
        named = f"golden = {json.dumps(golden)}\n" if golden else ""
        self.write(name, f"[tool.ragquartet]\n{named}{textwrap.dedent(table)}")

    def golden(self, *rows, name="golden.jsonl"):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def tests(self, code, name="test_mine.py"):
        self.write(name, "import pytest\n" + textwrap.dedent(code))

    def pytest(self, *args, plugins=(), subprocess=False):
        off = [f"-pno:{name}" for name in OPTIONAL_PLUGINS if name not in plugins]
        run = (
            self.pytester.runpytest_subprocess if subprocess else self.pytester.runpytest_inprocess
        )
        return run(*off, *args)

    def gate(self, *args, **how):
        (self.path / "report.json").unlink(missing_ok=True)
        return self.pytest("--rag", f"--rag-report={self.path / 'report.json'}", *args, **how)

    def on_two_workers(self, *args):
        return self.gate("-n2", *args, plugins=["xdist"], subprocess=True)

    @property
    def report(self):
        return without_times((self.path / "report.json").read_text("utf-8"))

    def column(self, field):
        return {row["id"]: row[field] for row in self.report["rows"]}

    def scores(self, metric):
        return {id: scores[metric] for id, scores in self.column("scores").items()}

    def mean(self, metric):
        figures = self.report["summary"][metric]
        return figures["mean"], figures["scored"]

    def checks(self, field="outcome"):
        return {check["name"]: check[field] for check in self.report["checks"]}

    def adopt(self, *rows):
        """Make these rows the golden set and the baseline."""
        self.golden(*rows)
        return self.gate("--rag-update-baseline")

    @property
    def baseline_file(self):
        return self.path / ".ragquartet/baseline.jsonl"

    @property
    def baseline(self):
        rows = read_baseline(self.baseline_file, "baseline").values()
        return json.loads(json.dumps(list(map(as_json, rows))))

    @property
    def calls(self):
        log = self.path / "calls.txt"
        return log.read_text().split() if log.exists() else []

    @property
    def cache_files(self):
        return sorted(path for path in self.path.glob(".ragquartet/cache/**/*") if path.is_file())


def assert_refused(result, *patterns):
    """The run ended as a usage error with these lines, with no traceback and no test run."""
    assert result.ret == 4
    result.stderr.fnmatch_lines(list(patterns))
    output = result.stdout.str() + result.stderr.str()
    assert "pytest_ragquartet/" not in output
    assert " passed" not in output
