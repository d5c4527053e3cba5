"""Commands that a message tells the user to run."""

import re
import shlex
from itertools import groupby, pairwise

import pytest

from pytest_ragquartet.session.options import joined_options

# They would keep the command from recording, or write this run's files again.
_OF_THIS_RUN = ("--rag-cache=replay", "--rag-report=", "--rag-prune")
_SELECTING = re.compile(r"-[km].+|-x|--(lf|last-failed|sw|stepwise|maxfail=.*|deselect=.*)")
_SELECTING_BY_THE_NEXT_WORD = ("-k", "-m", "--deselect", "--maxfail")


def _unselective(words: list[str]) -> list[str]:
    kept = [
        word.partition("::")[0]
        for previous, word in pairwise(["", *words])
        if not _SELECTING.fullmatch(word)
        and {previous, word}.isdisjoint(_SELECTING_BY_THE_NEXT_WORD)
    ]
    return [word for word, _ in groupby(kept)]


def same_command(config: pytest.Config, flag: str, *, on_all_rows: bool = False) -> str:
    """The command line of this run, with `flag` added."""
    words, _ = joined_options([str(word) for word in config.invocation_params.args])
    kept = [word for word in words if not word.startswith((*_OF_THIS_RUN, flag))]
    return shlex.join(["pytest", *(_unselective(kept) if on_all_rows else kept), flag])
