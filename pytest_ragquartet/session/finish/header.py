"""The lines at the top of a run that say what will be checked, and how."""

from collections.abc import Iterator, Sequence

from pytest_ragquartet.gate.thresholds import run_thresholds
from pytest_ragquartet.session.sets import PlacedSet
from pytest_ragquartet.settings import RECORDED
from pytest_ragquartet.text import counted, printable, relative


def header_lines(sets: Sequence[PlacedSet]) -> list[str]:
    alike: dict[tuple[str, ...], list[str]] = {}
    for golden in sets:
        title = f"{golden.name} ({counted(len(golden.cases), 'row')})"
        alike.setdefault(tuple(_details(golden)), []).append(title)
    return [
        printable(line)
        for details, titles in alike.items()
        for line in (f"ragquartet: {', '.join(titles)}", *details)
    ]


def _details(golden: PlacedSet) -> Iterator[str]:
    settings = golden.settings
    yield from (f"  {line}" for line in golden.notes)
    source = relative(settings.file, golden.root) if settings.file else "defaults"
    yield f"  settings: {source}"
    shown = [
        m for m in golden.metrics if not m.hidden_if_unused or any(map(m.applies, golden.cases))
    ]
    shown = [m for m in shown if not m.applies_by_output or settings.asks_for(m.name)]
    thresholds = run_thresholds(shown, settings).items()
    yield f"  thresholds: {', '.join(f'{name} {value:g}' for name, value in thresholds)}"
    if golden.baseline or settings.gate != "rows":
        yield f"  gate: {settings.gate} (baseline: {relative(settings.baseline_path, golden.root)})"
    cache = f"{settings.cache_mode}, {relative(settings.cache_path, golden.root)}"
    yield f"  judge: {golden.judge.name} (cache: {cache})"
    if settings.shard:
        yield f"  shard: {settings.shard}"
    if settings.dry_run:
        yield "  dry run: this calls the pipeline on each row, and sends nothing to the judge"
    if settings.pipeline == RECORDED:
        yield "  pipeline: recorded (the answers and contexts in the rows, not a live pipeline)"
    elif settings.pipeline_name:
        yield f"  pipeline: {settings.pipeline_name}"
    elif golden.conftest_dir:
        conftest = relative(golden.conftest_dir / "conftest.py", golden.root)
        yield f"  pipeline: the rag_pipeline fixture ({conftest})"
    else:
        yield "  pipeline: the rag_pipeline fixture"
