"""What a branch gives up in the gate's rules: its settings, markers and flags."""

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping
from operator import gt, ne
from pathlib import Path
from typing import Any

from pytest_ragquartet.model import meets
from pytest_ragquartet.results import Loss
from pytest_ragquartet.run.since.earlier import Base, Earlier
from pytest_ragquartet.run.since.rows import arrow
from pytest_ragquartet.settings import Settings
from pytest_ragquartet.store.git import git
from pytest_ragquartet.text import relative, shorten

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
    "baseline": ne,
}
_MARKER = "rag_thresholds"
_FLAG = r"--rag-(threshold|gate|judge|pipeline|baseline|update-baseline|dry-run)"
_FILES_WITH_FLAGS = (
    "*.toml",
    "*.ini",
    "*.cfg",
    "*.yml",
    "*.yaml",
    "*.sh",
    "*Makefile",
    "*Jenkinsfile",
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
    if earlier.judge_notes.split() != new.judge_notes_text.split():
        changed.append("the judge's notes have changed")
    for name, text in old.criteria.items():
        if new.criteria.get(name, text) != text:
            changed.append(f'criteria.{name} "{text}" -> "{new.criteria[name]}"')
    yield from (Loss("setting", where, None, text) for text in changed)
    kept = set(map(base.earlier_path, new.golden_paths))
    for path in old.golden_paths:
        if path.resolve() not in kept:
            yield Loss("deleted", where, None, f"the whole set {relative(path, old.folder)}")


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _pipeline(settings: Settings) -> str:
    return settings.pipeline_name or str(settings.pipeline)


def _markers(source: bytes | None) -> dict[tuple[str, str], str]:
    """The value of each keyword of each marker as it is written, by its test and its metric."""
    found: dict[tuple[str, str], str] = {}

    def visit(node: ast.AST, test: str) -> None:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            test += f"::{node.name}"
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_MARKER):
            found.update({(test, k.arg or "**"): ast.unparse(k.value) for k in node.keywords})
        for child in ast.iter_child_nodes(node):
            visit(child, test)

    try:
        if source and _MARKER.encode() in source:
            visit(ast.parse(source), "")
    except (SyntaxError, ValueError, RecursionError):
        # pytest reports a file that cannot be parsed.
        return {}
    return found


def marker_losses(base: Base, folder: Path, usual: Mapping[str, float]) -> Iterator[Loss]:
    """`usual` has the thresholds that hold where there is no marker."""
    for path, was in base.changed.items():
        if path.suffix != ".py" or not path.is_relative_to(folder.resolve()):
            continue
        old = _markers(base.read(was))
        new = _markers(path.read_bytes() if path.is_file() else None)
        for key in {**old, **new}:
            test, metric = key
            before, after = (each.get(key, str(usual.get(metric, 0))) for each in (old, new))
            try:
                move = (
                    "" if meets(float(after), float(before)) else arrow(float(before), float(after))
                )
            except ValueError:
                move = "" if before == after else f"{before} -> {after}"
            if move:
                where = relative(path, base.top)
                yield Loss(
                    "threshold", where, None, f"{metric} {move} by a marker in {where}{test}"
                )


def flag_losses(base: Base) -> Iterator[Loss]:
    """Flags that change the rules, in new lines of CI files and of pytest's configuration."""
    plain = ("--no-color", "--no-ext-diff", "--no-prefix", "-U0", "-M")
    diff = git(base.top, "diff", *plain, base.commit, "--", *_FILES_WITH_FLAGS).split("\n")
    flag = re.compile(rf"{_FLAG}(?:[= ][^\s-][^\s\"']*)?")
    removed = {found[0] for line in diff if line[:1] == "-" for found in flag.finditer(line)}
    file = ""
    for line in diff:
        if line.startswith("+++ "):
            file = line[4:].strip()
        elif line.startswith("+") and not line[1:].lstrip().startswith("#"):
            for found in (each[0] for each in flag.finditer(line) if each[0] not in removed):
                yield Loss("setting", file, None, f"{shorten(found, 100)} is new in {file}")
