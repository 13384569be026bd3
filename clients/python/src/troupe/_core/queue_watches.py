"""Detects that a queue's prefetched jobs may no longer start."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from troupe._core.call import Call
from troupe._core.router import Router


class QueueWatches:
    """Keeps at most one QUEUE.WATCH outstanding for each queue."""

    def __init__(
        self, router: Router, on_invalidated: Callable[[bytes, Exception | None], None]
    ) -> None:
        self._router = router
        self._on_invalidated = on_invalidated
        self._watched_queues: set[bytes] = set()
        self._invalidated_at: dict[bytes, float] = {}

    def watch_queue(self, queue: bytes) -> None:
        if queue not in self._watched_queues:
            self._watched_queues.add(queue)
            on_reply = partial(self._handle_reply, queue)
            # Not retried, so that a lost connection invalidates the queue.
            self._router.send(Call("QUEUE.WATCH", (queue, 0), on_reply, False))

    def is_invalidated_since(self, queue: bytes, since: float) -> bool:
        return self._invalidated_at.get(queue, -math.inf) >= since

    def _handle_reply(self, queue: bytes, error: Exception | None, _: Any) -> None:
        self._watched_queues.remove(queue)
        self._invalidated_at[queue] = time.monotonic()
        if not self._router.is_closed:
            self._on_invalidated(queue, error)
