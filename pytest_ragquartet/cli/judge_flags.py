"""For the commands that ask a judge, and so have --judge, --budget, --cache and --dry-run."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace

from pytest_ragquartet.reports.wording import estimate_line, usage_lines
from pytest_ragquartet.settings import Settings, read_budget
from pytest_ragquartet.usage import Usage


def with_judge_flags(settings: Settings, options: Namespace, cache_folder: str) -> Settings:
    budget = settings.budget if options.budget is None else options.budget
    return replace(
        settings,
        judge=options.judge or settings.judge,
        budget=read_budget("--budget", budget),
        # A folder of its own, since --rag-prune would delete these entries as unused.
        cache_dir=f"{settings.cache_dir}/{cache_folder}",
        cache_mode=options.cache,
        dry_run=options.dry_run,
    )


def cost_lines(judge: str, usage: Usage, settings: Settings) -> Iterable[str]:
    return [estimate_line(judge, usage)] if settings.dry_run else usage_lines(judge, usage)


def for_a_command(advice: str) -> str:
    """A command's flags are pytest's without their prefix."""
    return advice.replace("--rag-", "--")
