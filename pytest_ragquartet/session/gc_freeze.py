"""Keeps the garbage collector from walking the objects that live as long as the run."""

import contextlib
import gc
from collections.abc import Iterator

import pytest

_FROZEN = pytest.StashKey[bool]()
# Python 3.12 counts a few hundred immortal objects as frozen.
_IMMORTAL = 1_000


@contextlib.contextmanager
def frozen_gc(config: pytest.Config) -> Iterator[None]:
    """For loading golden sets or an SDK. It does nothing if the user manages the collector."""
    if not gc.isenabled() or (_FROZEN not in config.stash and gc.get_freeze_count() > _IMMORTAL):
        yield
        return
    if _FROZEN not in config.stash:
        config.stash[_FROZEN] = True
        # In time for pytest's last collection, so that every finalizer still runs.
        config.add_cleanup(gc.unfreeze)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
