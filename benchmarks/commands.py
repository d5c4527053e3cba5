"""Time each gate, report and command on a small and a large set, beside a plain cached run.

    python benchmarks/commands.py [ROWS...]

It runs this interpreter's copy of the plugin, cut off as run.py does. The page is timed only if
Playwright and Chromium are installed.
"""

import csv
import json
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from make_rows import make_row
from sandbox import HERE, LOG_FILE, Exit, enter_namespace, stub, timed
from tables import markdown

from pytest_ragquartet.model import QUARTET

SETTINGS = '[tool.ragquartet]\ngolden = "golden.jsonl"\npipeline = "recorded"\nbudget = 1e6\n'
SETTINGS += f"metrics = {list(QUARTET)}\n"
PLAIN = "pytest -q --rag"
# Each with the rows that it runs on and its exit code.
STEPS = [
    ("A cached run", PLAIN, "good", 0),
    ("on quotes in place of ids", PLAIN, "quoted", 0),
    ("updating the baseline", f"{PLAIN} --rag-update-baseline", "good", 0),
    ("with the `baseline` gate", f"{PLAIN} --rag-gate=baseline", "good", 0),
    ("a third of the rows worse", f"{PLAIN} --rag-gate=baseline", "worse", 1),
    ("the same, `suite` gate", f"{PLAIN} --rag-gate=suite", "worse", 1),
    ("the same, with a JSON report", f"{PLAIN} --rag-gate=suite --rag-report=r.json", "worse", 1),
    ("`report`, HTML", "ragquartet report r.json -o r.html", "none", 0),
    ("`report`, Markdown", "ragquartet report r.json -o r.md", "none", 0),
    ("`compare`", "ragquartet compare .ragquartet/baseline.jsonl r.json", "none", 0),
    ("`check`, JSONL", "ragquartet check golden.jsonl", "good", 0),
    ("`check`, CSV", "ragquartet check export.csv", "good", 0),
    ("`convert`, CSV", "ragquartet convert export.csv --recorded", "good", 0),
    ("`calibrate`, cached", "ragquartet calibrate labelled.jsonl", "good", 0),
    ("`init --ci github`", "ragquartet init --ci github", "good", 0),
]


def rows(count: int, kind: str) -> Iterator[dict]:
    for index in range(count):
        row = make_row(index, seed=11)
        if kind == "worse" and index % 3 == 0:
            row["contexts"] = [chunk | {"id": f"other-{chunk['id']}"} for chunk in row["contexts"]]
        elif kind == "quoted":
            row["evidence"] = [f"{fact.rstrip('.')}." for fact in row["reference"].split(". ")]
        elif kind == "labelled":
            row["faithful"] = index % 2 == 0
        yield row


def write(path: Path, count: int, kind: str) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows(count, kind))


def prepare(folder: Path, count: int) -> None:
    (folder / "pyproject.toml").write_text(SETTINGS)
    for name in ("golden", "labelled"):
        write(folder / f"{name}.jsonl", count, name)
    with (folder / "export.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["user_input", "reference", "response", "retrieved_contexts"])
        for row in rows(count, "good"):
            texts = [chunk["text"] for chunk in row["contexts"]]
            table.writerow([row["question"], row["reference"], row["answer"], texts])


def seconds_to_open(page: Path) -> float | None:
    if not (chromium := shutil.which("chromium")):
        return None
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        start = time.monotonic()
        tab.goto(page.as_uri())
        tab.wait_for_selector("#rows tbody tr")
        return time.monotonic() - start


def run(command: str, folder: Path, url: str, code: int = 0, **variables: str) -> Exit:
    """Runs a program of this environment, and stops the benchmark if it ends with another code."""
    program, *words = shlex.split(command)
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy-key", **variables}
    ended = timed([str(Path(sys.executable).with_name(program)), *words], folder, env, 1800)
    if ended.code != code:
        sys.exit(f"{command}: {ended.status}\n{(folder / LOG_FILE).read_text()[-2000:]}")
    return ended


def measure(count: int, folder: Path, url: str) -> Iterator[float | None]:
    prepare(folder, count)
    run(PLAIN, folder, url)
    shutil.copytree(folder / ".ragquartet/cache", folder / "copy")
    (folder / "copy").rename(folder / ".ragquartet/cache/calibration")
    for _, command, kind, code in STEPS:
        if kind != "none":
            write(folder / "golden.jsonl", count, kind)
        yield run(command, folder, url, code).seconds
    yield seconds_to_open(folder / "r.html")


def main() -> None:
    enter_namespace()
    sizes, columns = [int(size) for size in sys.argv[1:]] or [100, 10_000], []
    for count in sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            stub(HERE / "stub_rules.py", "--latency=0") as url,
        ):
            times = list(measure(count, Path(folder), url))
        columns.append([f"{each:.2f} s ({each / times[0]:.2f})" if each else "" for each in times])
    names = [*(name for name, *_ in STEPS), "Opening the HTML report"]
    header = ["Work", *(f"{count:,} rows" for count in sizes)]
    print(markdown("Commands", header, zip(names, *columns, strict=True), ""))


if __name__ == "__main__":
    main()
