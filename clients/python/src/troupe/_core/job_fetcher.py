"""Sends a worker's JOB.TAKE calls: one for all queues, or one for each hash slot."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from troupe._core.call import Call
from troupe._core.retry_policy import get_error_code
from troupe._core.router import Router
from troupe._core.slots import get_key_slot
from troupe.errors import CallCancelled

_PRIORITY_WAIT_SECONDS = 0.02


class TakeRequest(NamedTuple):
    slot_count: int  # Free handler slots. If 0, the take does not block.
    prefetch_count: int
    sent_at: float

    @property
    def job_count(self) -> int:
        return self.slot_count + self.prefetch_count


@dataclass
class _Source:
    queues: Sequence[str]
    call: Call | None = None
    was_empty: bool = False


class JobFetcher:
    """Takes from the sources in order. Waits up to _PRIORITY_WAIT_SECONDS for each, and
    then leaves its call in flight and continues with the next."""

    def __init__(
        self,
        router: Router,
        queues: Sequence[str],
        on_reply: Callable[[TakeRequest, Exception | None, Any], None],
        on_wait_end: Callable[[], None],
    ) -> None:
        self._router = router
        self._sources = [_Source(queues)]
        self._on_reply = on_reply
        self._on_wait_end = on_wait_end
        self._priority_wait: tuple[_Source, asyncio.TimerHandle] | None = None
        self.in_flight_count = 0

    @property
    def can_start(self) -> bool:
        return self.in_flight_count < len(self._sources) and not self._priority_wait

    def start_takes(self, request: TakeRequest) -> None:
        for source in self._sources:
            if self._priority_wait:
                return
            if source.call:
                continue
            if source.was_empty and not request.slot_count:
                return  # Its next job may need a free slot, so stop prefetching.
            if len(self._sources) > 1 and not source.was_empty:
                timer = self._router.loop.call_later(
                    _PRIORITY_WAIT_SECONDS, self._end_priority_wait
                )
                self._priority_wait = source, timer
            counts = ("COUNT", request.slot_count, "PREFETCH", request.prefetch_count)
            args = (*counts, "BLOCK", 0, "QUEUES", *source.queues)
            on_reply = partial(self._handle_reply, source, request)
            source.call = Call("JOB.TAKE", args, on_reply, True)
            self.in_flight_count += 1
            self._router.send(source.call)

    def cancel_takes(self) -> None:
        for source in self._sources:
            if source.call:
                self._router.cancel(source.call)

    def _end_priority_wait(self) -> None:
        if self._priority_wait:
            self._priority_wait[1].cancel()
        self._priority_wait = None
        self._on_wait_end()

    def _handle_reply(
        self,
        source: _Source,
        request: TakeRequest,
        error: Exception | None,
        deliveries: Any,
    ) -> None:
        source.call = None
        source.was_empty = len(deliveries or ()) < request.job_count
        if isinstance(error, CallCancelled) or get_error_code(error) == "ABORTED":
            error = None
        self.in_flight_count -= 1
        if get_error_code(error) == "CROSSSLOT" and len(self._sources) == 1:
            queues_by_slot: dict[int, list[str]] = {}
            for queue in source.queues:
                queues_by_slot.setdefault(get_key_slot(queue), []).append(queue)
            self._sources = [_Source(queues) for queues in queues_by_slot.values()]
            if len(queues_by_slot) > 1:
                error = None
        self._on_reply(request, error, deliveries)
        if self._priority_wait and self._priority_wait[0] is source:
            self._end_priority_wait()
