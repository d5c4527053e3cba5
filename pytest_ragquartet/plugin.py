"""The pytest entry point. Every pytest run loads it, so the gate itself is imported on demand."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_ragquartet import hookspecs
from pytest_ragquartet.session import fixtures, options

MARKERS = (
    "rag: a test that runs once for each golden row.",
    "rag_thresholds(**metrics): override thresholds, as in rag_thresholds(faithfulness=0.9).",
    "rag_rows(tags=[], ids=[]): run only on the golden rows that have one of these tags or ids.",
)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)
    # Early, so that a fixture of the same name in the user's `pytest_plugins` replaces ours.
    pluginmanager.register(fixtures, "ragquartet-fixtures")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ragquartet", "RAG quality gate")
    for flag, details in options.OPTIONS.items():
        group.addoption(flag, **details)


def _report_no_verdict(config: pytest.Config, why: str) -> None:
    if paths := options.early_report_paths(config):
        from pytest_ragquartet.session.compat import without_assert_rewriting

        with without_assert_rewriting(config):
            from pytest_ragquartet.reports.files import report_refusal

        report_refusal(paths, why)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    # From here on, however the run ends, no earlier report can pass for this run's.
    _report_no_verdict(early_config, "The run has not finished: see its log.")
    try:
        yield
    except Exception as error:
        _report_no_verdict(early_config, f"The run could not start: {error}")
        raise


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | pytest.ExitCode | None:
    return options.rerun_if_misread(config)


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


def pytest_plugin_registered(plugin: Any, manager: pytest.PytestPluginManager) -> None:
    if hasattr(plugin, "pytest_ragquartet_metrics"):
        fixtures.add_custom_metric_fixtures(manager)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    if options.gate_is_asked_for(session.config):
        from pytest_ragquartet.session.compat import without_assert_rewriting
        from pytest_ragquartet.session.gc_freeze import frozen_gc

        with without_assert_rewriting(session.config), frozen_gc(session.config):
            from pytest_ragquartet.session.startup import start_gate

        start_gate(session)
    elif flags := options.typed_flags(session.config):
        message = f"{flags[0]} does nothing while the gate is off. Add --rag or --rag-golden PATH."
        _report_no_verdict(session.config, message)
        raise pytest.UsageError(message)


def pytest_collectstart(collector: pytest.Collector) -> None:
    is_top = isinstance(collector, pytest.Session)
    is_folder = is_top or isinstance(collector, pytest.Directory)
    if is_folder and not options.gate_is_asked_for(collector.config):
        for folder in (collector.path, *(collector.path.parents if is_top else ())):
            fixtures.add_criteria_fixtures(collector, folder)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    if options.has_idle_flags(terminalreporter.config):
        terminalreporter.line("ragquartet: the gate was off. Add --rag or --rag-golden to run it.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not options.gate_is_asked_for(config):
        for item in items:
            if fixtures.ROW in getattr(item, "fixturenames", ()):
                item.add_marker("rag")
                item.add_marker(pytest.mark.skip(reason=fixtures.GATE_IS_OFF))
