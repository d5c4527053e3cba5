"""Commands that a message tells the user to run."""

import shlex

import pytest

from pytest_ragquartet.session.arguments import joined_options

# They would keep the command from recording, or write this run's files again.
_OF_THIS_RUN = ("--rag-cache=replay", "--rag-report=", "--rag-prune")


def same_command(config: pytest.Config, flag: str) -> str:
    """The command line of this run, with `flag` added."""
    words, _ = joined_options([str(word) for word in config.invocation_params.args])
    kept = [word for word in words if not word.startswith((*_OF_THIS_RUN, flag))]
    return shlex.join(["pytest", *kept, flag])
