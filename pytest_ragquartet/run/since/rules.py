"""What a branch gives up in the gate's rules: its settings, markers and flags."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import gt, ne
from typing import Any

from pytest_ragquartet.gate.thresholds import run_thresholds
from pytest_ragquartet.golden.aliases import OUTPUT_ROLES
from pytest_ragquartet.model import meets
from pytest_ragquartet.results import Loss
from pytest_ragquartet.run.golden_set import GoldenSet
from pytest_ragquartet.run.since.base import Base
from pytest_ragquartet.run.since.earlier import Earlier, dropped_sets
from pytest_ragquartet.run.since.rows import held_to
from pytest_ragquartet.settings import RECORDED, Settings
from pytest_ragquartet.settings.pipeline import public_url
from pytest_ragquartet.text import arrow, relative, shorten

_STRICTEST_GATE_FIRST = ("rows", "baseline", "suite")
# For each setting, whether its new value may let more pass than its old one.
_IS_LOOSER: Mapping[str, Callable[[Any, Any], bool]] = {
    "gate": lambda new, old: _STRICTEST_GATE_FIRST.index(new) > _STRICTEST_GATE_FIRST.index(old),
    "tolerance": gt,
    "min_effect": gt,
    "strict_claims": lambda new, old: old and not new,
    "citations": lambda new, old: old == "required" != new,
    "judge": ne,
    "judge_options": ne,
    "doc_id_field": ne,
}
_MARKER = "rag_thresholds"
# Where an HTTP pipeline's reply has what is scored.
_REPLY_PARTS = ("answer", "contexts", "context_text", "context_id", "context_doc_id")
_FLAG = re.compile(
    r"(--rag-(?:threshold|gate|judge|pipeline|baseline))[\s\"',=\\]+([^\s\"']+)"
    r"|--rag-(?:update-baseline|dry-run)"
)
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")
_FILE_WITH_FLAGS = re.compile(
    r"(?i).*(\.(toml|ini|cfg|ya?ml|sh)|makefile|jenkinsfile|justfile|dockerfile)|noxfile\.py"
)


def setting_losses(earlier: Earlier, new: Settings, base: Base) -> Iterator[Loss]:
    """`new` is the settings file alone: flags are no part of a commit."""
    if not (old := earlier.settings) or not old.file:
        return
    where = relative(new.folder / "pyproject.toml", base.top)
    for name, was in old.suite.items():
        if not meets(now := new.suite.get(name, 0.0), was):
            yield Loss("threshold", where, None, f"the suite floor of {name} {arrow(was, now)}")
    for name, was in old.limits.items():
        if (limit := new.limits.get(name)) is None or limit > was:
            shown = "none" if limit is None else f"{limit:g}"
            yield Loss("threshold", where, None, f"the limit on {name} {was:g} -> {shown}")
    changed = [
        f"{name} {_shown(getattr(old, name))} -> {_shown(getattr(new, name))}"
        for name, is_looser in _IS_LOOSER.items()
        if is_looser(getattr(new, name), getattr(old, name))
    ]
    if (was_called := _pipeline(old)) != (is_called := _pipeline(new)):
        changed.append(f"pipeline {was_called} -> {is_called}")
    was_read, is_read = _output_places(old), _output_places(new)
    changed += (
        f"{name} {_shown(was_read.get(name))} -> {_shown(is_read.get(name))}"
        for name in {**was_read, **is_read}
        if was_called == is_called and was_read.get(name) != is_read.get(name)
    )
    if earlier.judge_notes.split() != new.judge_notes_text.split():
        changed.append("the judge's notes have changed")
    for name, text in old.criteria.items():
        if new.criteria.get(name, text) != text:
            changed.append(f'criteria.{name} "{text}" -> "{new.criteria[name]}"')
    yield from (Loss("setting", where, None, text) for text in changed)
    for path in dropped_sets(old, new, base):
        yield Loss("deleted_set", where, None, relative(path, old.folder))


def _output_places(settings: Settings) -> dict[str, str | None]:
    """The settings that say where the answer and the contexts are read from."""
    if settings.pipeline == RECORDED:
        return {f"fields.{name}": settings.fields.get(name) for name in OUTPUT_ROLES}
    return {f"pipeline.{name}": getattr(settings.pipeline, name, None) for name in _REPLY_PARTS}


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _pipeline(settings: Settings) -> str:
    return settings.pipeline_name or str(settings.pipeline)


def _markers(source: bytes) -> dict[tuple[str, str], str]:
    """The value of each keyword of each marker as it is written, by its test and its metric."""
    found: dict[tuple[str, str], str] = {}

    def visit(node: ast.AST, test: str) -> None:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            test += f"::{node.name}"
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_MARKER):
            for keyword in node.keywords:
                key, value = (test, keyword.arg or "**"), ast.unparse(keyword.value)
                # Of several in one test, the lowest. From 0 to 1, numbers sort as their texts do.
                found[key] = min(found.get(key, value), value)
        for child in ast.iter_child_nodes(node):
            visit(child, test)

    try:
        if _MARKER.encode() in source:
            visit(ast.parse(source), "")
    except (SyntaxError, ValueError, RecursionError):
        # pytest reports a file that cannot be parsed.
        return {}
    return found


def marker_losses(base: Base, sets: Sequence[GoldenSet]) -> Iterator[Loss]:
    """`sets` are those of one project."""
    settings = replace(sets[0].settings, flag_thresholds={})
    usual = run_thresholds((m for golden in sets for m in golden.metrics), settings)
    # A test's own marker also replaces the thresholds of tags and rows.
    strictest, folder = dict(usual), settings.folder.resolve()
    for golden in sets:
        for case in golden.cases:
            for name, threshold in held_to(case, golden.metrics, settings).items():
                strictest[name] = max(strictest[name], threshold)
    for path in base.changed:
        if path.suffix != ".py" or not path.is_relative_to(folder):
            continue
        old, new = map(_markers, base.then_and_now(path))
        for key in {**old, **new}:
            test, metric = key
            before = old.get(key, str((strictest if test else usual).get(metric, 0)))
            after = new.get(key, str(usual.get(metric, 0)))
            try:
                was, now = float(before), float(after)
                move = "" if meets(now, was) else arrow(was, now)
            except ValueError:
                move = "" if before == after else f"{before} -> {after}"
            if move:
                where = relative(path, base.top)
                text = f"{metric} {move} by a marker in {where}{test}"
                yield Loss("threshold", where, None, text)


def _flags(content: bytes) -> Counter[tuple[str, str]]:
    """Each flag, with its value if it takes one."""
    text = _COMMENT.sub("", content.decode(errors="replace"))
    return Counter((each[1] or each[0], public_url(each[2] or "")) for each in _FLAG.finditer(text))


def flag_losses(base: Base) -> Iterator[Loss]:
    """Flags that change the rules, in CI files and in pytest's configuration."""
    for path in base.changed:
        if not _FILE_WITH_FLAGS.fullmatch(path.name):
            continue
        old, new = map(_flags, base.then_and_now(path))
        added = dict.fromkeys(new - old, "is new in")
        # A flag with a value may have been the stricter rule. One that was replaced is named once.
        replaced = {flag for flag, _ in added}
        gone = {(f, value): "is gone from" for f, value in old - new if value and f not in replaced}
        file = relative(path, base.top)
        for words, verb in (added | gone).items():
            yield Loss("setting", file, None, f"{shorten(' '.join(words), 100)} {verb} {file}")
