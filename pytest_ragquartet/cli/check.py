"""`ragquartet check FILE`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Generator, Iterator, Sequence

from pytest_ragquartet.cli.golden_file import open_golden
from pytest_ragquartet.engine.stale_labels.causes import Cause
from pytest_ragquartet.engine.stale_labels.corpus import Corpus
from pytest_ragquartet.engine.stale_labels.survey import survey
from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.gate.assessment import must_pass
from pytest_ragquartet.gate.blame import STALE_LABEL
from pytest_ragquartet.gate.thresholds import unused_thresholds
from pytest_ragquartet.model import RECALL, Case
from pytest_ragquartet.protocols import Metric
from pytest_ragquartet.settings import RECORDED
from pytest_ragquartet.text import counted, listing, shorten

_MOST_REPEATS, _MOST_LISTED = 10, 20
_CURE_IF_SKIPPED = "was not found. Update it, or make the skipped files readable"


def _label(case: Case) -> str:
    """What the retriever is scored on."""
    if not case.answerable:
        return "unanswerable"
    if case.labels is not None:
        return "evidence" if case.evidence else "relevant_ids"
    return "reference only" if case.reference else "none"


def _tally(counts: Counter[str]) -> str:
    return listing((f"{name} {count}" for name, count in counts.most_common()), 12)


def _contents(cases: Sequence[Case]) -> Iterator[str]:
    yield f"labels: {_tally(Counter(map(_label, cases)))}"
    if tags := Counter(tag for case in cases for tag in case.tags):
        yield f"tags: {_tally(tags)}"
    others = Counter(
        name
        for case in cases
        for name in ("reference", "history", "thresholds", "known_bad")
        if getattr(case, name)
    )
    others.update("several references" for case in cases if len(case.references) > 1)
    others.update(f"recorded {name}" for case in cases for name in case.recorded)
    if others:
        yield f"rows with: {_tally(others)}"


def _repeats(cases: Sequence[Case]) -> Iterator[str]:
    alike: dict[tuple[str, ...], list[Case]] = {}
    for case in cases:
        said = (*(turn["content"] for turn in case.history), case.question)
        alike.setdefault(tuple(" ".join(text.casefold().split()) for text in said), []).append(case)
    groups = [group for group in alike.values() if len(group) > 1]
    yield f"duplicate questions: {len(groups) or 'none'}"
    for group in groups[:_MOST_REPEATS]:
        lines = listing(str(case.line) for case in group)
        yield f'  lines {lines}: "{shorten(group[0].question, 70)}"'


def _coverage(cases: Sequence[Case], metrics: Sequence[Metric]) -> Iterator[str]:
    yield "metrics:"
    metrics = [m for m in metrics if not m.hidden_if_unused or any(map(m.applies, cases))]
    width = max((len(metric.name) for metric in metrics), default=0)
    for metric in metrics:
        scored = [case for case in cases if metric.applies(case)]
        judged = sum(map(metric.is_judged, scored))
        by = f", {judged} by the judge" if judged else ""
        yield f"  {metric.name:{width}}  applies to {len(scored)} of {len(cases)}{by}"


def _first(lines: Sequence[str], options: Namespace) -> Iterator[str]:
    shown = lines if options.verbose else lines[:_MOST_LISTED]
    yield from (f"    {line}" for line in shown)
    if more := len(lines) - len(shown):
        yield f"    and {more} more (-v lists all)"


def _is_excused(case: Case) -> bool:
    return RECALL in case.known_bad and not must_pass(case)


def _row(case: Case, cause: Cause) -> str:
    known = ", known_bad" if _is_excused(case) else ""
    return f"line {case.line} ({shorten(case.id, 40)}{known}): " + "\n      ".join(cause.lines)


def _documents(
    cases: Sequence[Case], corpus: Corpus, options: Namespace
) -> Generator[str, None, list[str]]:
    """Yields what the documents show, and returns the faults."""
    pages, skipped = corpus.documents
    yield f"  docs: {counted(len(pages), 'page')}, {counted(len(skipped), 'file')} skipped"
    yield from _first([f"{name}: {why}" for name, why in skipped.items()], options)
    if not pages:
        return ["The documents have nothing that can be read, so no label was checked."]
    lost, unchecked, covered = survey(cases, corpus)
    stale = [each for each in lost if each[1].diagnosis == STALE_LABEL]
    unsure = [each for each in lost if each[1].diagnosis != STALE_LABEL]
    faults = []
    for title, found, cure in (
        ("stale labels", stale, "is stale. Update it, or remove the row"),
        ("labels that only a skipped file may hold", unsure, _CURE_IF_SKIPPED),
    ):
        if found or found is stale:
            yield f"  {title}: {len(found) or 'none'}"
            yield from _first([_row(*each) for each in found], options)
        blocking = (case for case, _ in found if not _is_excused(case))
        if lines := dict.fromkeys(str(case.line) for case in blocking):
            faults.append(f"{options.file}, line {listing(lines)}: a label {cure}.")
    if unchecked:
        places = listing(str(case.line) for case in unchecked)
        yield f"  not checked (only a reference, or ids unlike the documents' names): line {places}"
    bare = [name for name, is_covered in covered.items() if not is_covered]
    if covered:
        yield f"  documents that no row covers: {len(bare)} of {len(covered)}"
        yield from _first(bare, options)
    return faults


def run(options: Namespace) -> Iterator[str]:
    if options.docs and not options.docs.exists():
        raise SetupError(f"--docs names {options.docs}, which does not exist.")
    (cases, notes, _, metrics), settings = open_golden(options)
    recorded = settings.pipeline == RECORDED
    pipeline = "recorded output" if recorded else "a live pipeline"
    yield f"{options.file}: {counted(len(cases), 'row')}, read for {pipeline}"
    shown = [m for m in metrics if not m.applies_by_output or settings.asks_for(m.name)]
    lines = [*notes, *_contents(cases), *_repeats(cases), *_coverage(cases, shown)]
    yield from (f"  {line}" for line in lines)

    # What would keep a run from being green, whatever the pipeline gives.
    faults = list(unused_thresholds(cases, metrics, settings))
    if not any(metric.applies(case) for metric in metrics for case in cases):
        faults.append('No metric applies to any row. Add labels, or widen the "metrics" setting.')
    needed = ["contexts", *(["answer"] if any(m.reads_answer for m in metrics) else [])]
    for name in needed if recorded else ():
        if lacking := [str(case.line) for case in cases if name not in case.recorded]:
            faults.append(f'{options.file} has no recorded "{name}" on line {listing(lacking)}.')
    if docs := options.docs or settings.docs_path:
        corpus = Corpus(docs, [options.file, *settings.golden_paths])
        of_labels = yield from _documents(cases, corpus, options)
        faults += of_labels if options.docs else []
    if faults:
        raise SetupError("\n".join(faults))
