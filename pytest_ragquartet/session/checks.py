"""Reports a suite-level check as if it had been a test, so that the exit code and JUnit see it."""

from typing import Literal

import pytest

from pytest_ragquartet.results import Check
from pytest_ragquartet.text import printable

Phase = Literal["setup", "call", "teardown"]


def report_check(session: pytest.Session, check: Check) -> None:
    name, message = f"gate[{check.name}]", printable(check.message)
    nodeid, location = f"{check.set}::{name}", (check.set, 0, name)

    def log(when: Phase, outcome: Literal["passed", "failed", "skipped"] = "passed") -> None:
        skip = (str(session.config.rootpath / check.set), 1, message)
        details = {"passed": None, "failed": message, "skipped": skip}[outcome]
        report = pytest.TestReport(nodeid, location, {"rag": 1}, outcome, details, when)
        hooks.pytest_runtest_logreport(report=report)

    hooks = session.config.hook
    session.testscollected += 1
    hooks.pytest_runtest_logstart(nodeid=nodeid, location=location)
    if check.outcome in ("passed", "failed"):
        log("setup")
        log("call", "passed" if check.outcome == "passed" else "failed")
    else:
        log("setup", "failed" if check.outcome == "error" else "skipped")
    log("teardown")
    hooks.pytest_runtest_logfinish(nodeid=nodeid, location=location)
