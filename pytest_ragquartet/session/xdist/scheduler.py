"""xdist's default scheduler, with queues deep enough for each worker to overlap its rows."""

from itertools import islice, takewhile
from typing import Any

import pytest
from xdist.scheduler import LoadScheduling


class PrefetchScheduling(LoadScheduling):  # type: ignore[misc]
    """It would hand slow tests out two at a time, which leaves nothing to look ahead to."""

    def __init__(self, config: pytest.Config, log: Any, depths: dict[str, int]) -> None:
        """`depths` has the wanted length of a queue, by golden set."""
        super().__init__(config, log)
        self._depths = depths

    def schedule(self) -> None:
        super().schedule()
        for node in self.nodes:
            self._top_up(node)
        if self.collection and not self.pending:
            # A worker holds its last item back until it knows that no other follows.
            for node in self.nodes:
                node.shutdown()

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        self._top_up(node)
        super().check_schedule(node, duration)

    def _depth_for(self, position: int) -> int:
        return self._depths.get(self.collection[position].partition("::")[0], 0)

    def _top_up(self, node: Any) -> None:
        if node.shutting_down or not self.pending:
            return
        unfinished = len(self.pending) + sum(map(len, self.node2pending.values()))
        depth = min(self._depth_for(self.pending[0]), unfinished // len(self.nodes))
        room = depth - len(self.node2pending[node])
        # In batches, since each is a message.
        if room > 0 and room >= depth // 4:
            self._send_tests(
                node, len(list(takewhile(self._depth_for, islice(self.pending, room))))
            )
