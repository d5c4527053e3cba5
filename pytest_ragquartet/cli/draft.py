"""`ragquartet draft --docs PATH [--logs FILE] [--rows N] -o FILE`."""

import shlex
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from os.path import abspath
from pathlib import Path

from pytest_ragquartet.cli.judge_flags import cost_lines, for_a_command, with_judge_flags
from pytest_ragquartet.drafting.faq import add_own_questions
from pytest_ragquartet.drafting.logs.labelling import draft_from_logs
from pytest_ragquartet.drafting.logs.privacy import WARNING
from pytest_ragquartet.drafting.logs.reading import Log
from pytest_ragquartet.drafting.output import Output
from pytest_ragquartet.drafting.passages import cut_passages
from pytest_ragquartet.drafting.proposal import Proposal
from pytest_ragquartet.drafting.written import Writer
from pytest_ragquartet.engine.judge_service import service_of
from pytest_ragquartet.engine.registry import find_judge
from pytest_ragquartet.engine.stale_labels.corpus import Corpus
from pytest_ragquartet.errors import NoCredentials, RowError, SetupError
from pytest_ragquartet.model import Case
from pytest_ragquartet.protocols import Judge, traits_of
from pytest_ragquartet.run.golden_set import read_contents
from pytest_ragquartet.run.plugins import plugin_manager
from pytest_ragquartet.settings import Settings, settings_for
from pytest_ragquartet.tasks.write_questions import WriteQuestions
from pytest_ragquartet.text import counted, listing, relative

_MOST_SKIPPED = 5
# The judge's errors are written for a run of the gate.
_REWORDED = {"judging this row": "them", " for this row": "", "run the gate": "run this command"}
_WHAT_A_KEY_ADDS = (
    "An LLM would write questions in users' words on any page, with follow-ups, questions that "
    "need two passages, and questions that have no answer. To use one, set ANTHROPIC_API_KEY and "
    f"add --judge={Settings.judge}, or name another LLM with --judge."
)


def _corpus(options: Namespace, settings: Settings, output: Path) -> tuple[Path, Corpus]:
    if (path := options.docs or settings.docs_path) is None:
        raise SetupError('Name your documents with --docs PATH, or in the "docs" setting.')
    if not path.exists():
        raise SetupError(f"--docs names {path}, which does not exist. Name a folder or a file.")
    return path, Corpus(path, [output, *settings.golden_paths, *filter(None, [options.logs])])


def _documents_lines(path: Path, corpus: Corpus) -> Iterator[str]:
    pages, skipped = corpus.documents
    name = relative(path.absolute(), Path.cwd())
    yield f"{name}: {counted(len(pages), 'page')}, {counted(len(skipped), 'file')} skipped"
    yield from (f"  {file}: {why}" for file, why in list(skipped.items())[:_MOST_SKIPPED])
    if len(skipped) > _MOST_SKIPPED:
        yield f"  and {len(skipped) - _MOST_SKIPPED} more (`ragquartet check --docs` names them)"
    if not any(page.text.strip() for page in pages):
        raise SetupError(f"{name} has no text to draft from. Name your documents with --docs.")


def _from_documents(
    proposal: Proposal, corpus: Corpus, judge: Judge, settings: Settings, options: Namespace
) -> Iterator[str]:
    pages, why_no_llm = corpus.documents.pages, f"The judge {judge.name} cannot write questions"
    if traits_of(judge).can_answer(WriteQuestions):
        with service_of(judge, settings) as service:
            runner = service.cached_judge(settings)
            writer = Writer(proposal, cut_passages(pages), runner, options.seed)
            writer.write_all()
            usage = service.meter.usage()
        lacks_key = any(isinstance(fault, NoCredentials) for fault in proposal.faults)
        is_default = not options.judge and settings.judge == Settings.judge
        if proposal.rows or not (lacks_key and is_default):
            if writer.boilerplate:
                skipped = counted(writer.boilerplate, "passage")
                yield f"  {skipped} not used: navigation, licences, repeats or very short text"
            yield from cost_lines(judge.name, usage, settings)
            if settings.dry_run:
                yield "Checking unanswerable questions and replacing weak rows may add to this."
            if proposal.missing and not proposal.faults:
                yield (
                    "The documents have no more unused passages to ask about."
                    if writer.ran_out_of_passages
                    else "Many rows were weak. To try other passages, give another --seed."
                )
            return
        proposal.faults.clear()
        why_no_llm = f"There is no key for {judge.name}"
    yield f"{why_no_llm}, so draft looks for questions that the documents hold."
    add_own_questions(proposal, pages, options.seed)
    if not proposal.rows:
        yield 'It found no new FAQ heading, "Q:" line or bold question with an answer under it.'
    yield _WHAT_A_KEY_ADDS


def _from_logs(
    proposal: Proposal, corpus: Corpus, judge: Judge, settings: Settings, options: Namespace
) -> Iterator[str]:
    log, passages = Log(options.logs, settings.fields), cut_passages(corpus.documents.pages)
    with service_of(judge, settings) as service:
        yield from draft_from_logs(
            log, proposal, passages, service.cached_judge(settings), options.seed
        )
        usage = service.meter.usage()
    yield from cost_lines(judge.name, usage, settings)


def _summary(proposal: Proposal, output: Output, name: Path) -> Iterator[str]:
    rows = proposal.rows
    if rows:
        done = f"Added {counted(len(rows), 'row')} to the {len(output.cases)} in {name}"
        done = done if output.cases else f"Wrote {counted(len(rows), 'row')} to {name}"
        sources = {source for row in rows for source in row.drafted_from}
        yield done + (f", from {counted(len(sources), 'document')}" if sources else "")
        tags = Counter(tag for row in rows for tag in row.tags).most_common()
        yield f"  tags: {listing(f'{tag} {count}' for tag, count in tags)}"
    for reason, count in proposal.left_out.most_common():
        yield f"  left out {count}: {reason}"
    if proposal.faults and not proposal.missing:
        failed = counted(len(proposal.faults), "request")
        yield f"  {failed} got no usable reply, but there are enough rows"
    if follow_ups := sum(bool(row.history) for row in rows):
        yield (
            f'A "history" is in {follow_ups} of them, so your pipeline needs a parameter of that '
            "name. If it holds no conversations, delete those rows."
        )


def _next_step(name: Path, *, is_in_settings: bool) -> Iterator[str]:
    file = shlex.quote(str(name))
    yield "Next, read each new row. Correct it or delete it, since no person has checked it. Then:"
    yield f"  ragquartet check {file}"
    yield "  pytest --rag" if is_in_settings else f"  pytest --rag-golden {file}"


def _failure(proposal: Proposal) -> RowError:
    count = counted(len(proposal.faults), "request")
    advice = for_a_command(str(proposal.faults[0]))
    for of_the_gate, ours in _REWORDED.items():
        advice = advice.replace(of_the_gate, ours)
    again = f"\nTo add the other rows, run it again with --rows {proposal.missing}."
    return RowError(f"{count} got no usable reply. {advice}{again if proposal.rows else ''}")


def run(options: Namespace) -> Iterator[str]:
    path = Path(abspath(options.output))  # noqa: PTH100
    settings = with_judge_flags(settings_for(path, Path.cwd()), options, "drafts")
    hooks = plugin_manager(settings, path).hook

    def load(golden: Path) -> list[Case]:
        return read_contents(golden, relative(golden, Path.cwd()), settings, hooks).cases

    output = Output(path, str(options.output), settings, load)
    others = [each for each in settings.golden_paths if each != path and each.is_file()]
    known = [*output.cases, *(case for each in others for case in load(each))]
    judge = find_judge(hooks, settings.judge)
    docs, corpus = _corpus(options, settings, path)
    yield from _documents_lines(docs, corpus)
    proposal = Proposal(options.rows, corpus, known)
    if options.logs:
        yield WARNING
    draft = _from_logs if options.logs else _from_documents
    lines = list(draft(proposal, corpus, judge, settings, options))
    # Before anything more is printed, so that a closed pipe loses no row.
    if proposal.rows and not settings.dry_run:
        output.add(proposal.rows, [case.id for case in known])
    yield from lines
    if settings.dry_run:
        ready = f" {counted(len(proposal.rows), 'row')} can be had with no request."
        yield f"Dry run: nothing was written.{ready if proposal.rows else ''}"
        return
    yield from _summary(proposal, output, options.output)
    if proposal.rows:
        yield from _next_step(options.output, is_in_settings=path in settings.golden_paths)
    if proposal.faults and proposal.missing:
        raise _failure(proposal)
    if not proposal.rows:
        raise RowError(f"No row was drafted, so {options.output} was not written.")
