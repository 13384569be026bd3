"""One run of a worker: takes jobs for a dispatcher, until it is stopped."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from troupe._core.address import Address
from troupe._core.dispatcher import Dispatcher
from troupe._core.job_fetcher import JobFetcher, TakeRequest
from troupe._core.lease import Lease
from troupe._core.log import log
from troupe._core.prefetch import PrefetchLimit
from troupe._core.retry_policy import RETRY_DELAY_SECONDS, is_retryable
from troupe._core.router import CLOSE_TIMEOUT_SECONDS, Router
from troupe._core.runner import OnFinished, Runner
from troupe._core.worker_settings import WorkerSettings

_TICK_SECONDS = 0.025


class WorkerLoop:
    """Uses its own connections, which have no connect timeout."""

    def __init__(
        self,
        address: Address,
        settings: WorkerSettings,
        create_runner: Callable[[OnFinished], Runner],
    ) -> None:
        self._settings = settings
        self._router = Router(address, connect_timeout=math.inf)
        self._loop = self._router.loop
        self._prefetch = PrefetchLimit(settings.max_prefetch_count)
        self._dispatcher = Dispatcher(
            self._router,
            settings.concurrency,
            self._prefetch,
            create_runner,
            self._schedule_take,
            self._stop_with_error,
        )
        self._fetcher = JobFetcher(
            self._router, settings.queues, self._handle_take_reply, self._schedule_take
        )
        self._take_handle: asyncio.Handle | None = None
        self._tick_handle: asyncio.Handle | None = None
        self._stop_event = asyncio.Event()
        self._is_stop_forced = False
        self._fatal_error: Exception | None = None

    @property
    def stuck_leases(self) -> Sequence[Lease]:
        return self._dispatcher.monitor.stuck_leases

    def stop(self) -> None:
        """A second call ends the grace period."""
        self._is_stop_forced = self._stop_event.is_set()
        self._stop_event.set()
        self._fetcher.cancel_takes()
        self._dispatcher.release_unstarted_jobs()

    async def run(self) -> None:
        dispatcher = self._dispatcher
        try:
            await dispatcher.lease_manager.renewer.start()
            self._take_jobs()
            await self._stop_event.wait()
            await self._wait_until(self._is_grace_over, self._settings.grace_seconds)
        finally:
            self.stop()
            dispatcher.abandon_handlers()
            try:
                await self._wait_until(self._is_drained, CLOSE_TIMEOUT_SECONDS)
            finally:
                await self._router.close(0)
                await dispatcher.lease_manager.renewer.close()
        if self._fatal_error:
            raise self._fatal_error

    def _is_grace_over(self) -> bool:
        dispatcher = self._dispatcher
        return self._is_stop_forced or not (
            dispatcher.active_leases or dispatcher.reporter.retrying_leases
        )

    def _is_drained(self) -> bool:
        return (
            not self._dispatcher.reporter.pending_count
            and not self._fetcher.in_flight_count
        )

    async def _wait_until(
        self, condition: Callable[[], bool], timeout_seconds: float
    ) -> None:
        deadline = self._loop.time() + timeout_seconds
        while not condition() and self._loop.time() < deadline:
            await asyncio.sleep(_TICK_SECONDS / 5)

    def _stop_with_error(self, error: Exception) -> None:
        if not self._stop_event.is_set():
            self._fatal_error = error
            self.stop()

    def _schedule_take(self) -> None:
        if not self._take_handle and self._fetcher.can_start:
            self._take_handle = self._loop.call_soon(self._take_jobs)

    def _take_jobs(self) -> None:
        self._take_handle = None
        dispatcher = self._dispatcher
        if self._stop_event.is_set():
            return
        if dispatcher.is_isolating:
            if not self._fetcher.in_flight_count:
                dispatcher.start_isolated_if_idle()
            return
        free_slot_count = self._count_free_slots()
        job_count = free_slot_count + self._prefetch.job_count
        if job_count > self._prefetch.job_count // 2:
            slot_count = max(0, free_slot_count)
            self._fetcher.start_takes(
                TakeRequest(slot_count, job_count - slot_count, time.monotonic())
            )

    def _count_free_slots(self) -> int:
        """Negative while jobs wait for a slot. A retried outcome occupies one."""
        dispatcher = self._dispatcher
        retrying_count = len(dispatcher.reporter.retrying_leases)
        used_count = len(dispatcher.active_leases) + retrying_count
        return self._settings.concurrency - used_count

    def _handle_take_reply(
        self, request: TakeRequest, error: Exception | None, deliveries: Any
    ) -> None:
        if error:
            if not self._stop_event.is_set():
                self._handle_take_error(error)
            return
        if deliveries:
            now, table = time.monotonic(), self._dispatcher.lease_manager.renewer.table
            limits, sent_at = self._router.state.command_table.limits, request.sent_at
            batch = [Lease(job, sent_at, now, table, limits) for job in deliveries]
            payload_bytes = sum(len(lease.payload) for lease in batch)
            self._prefetch.record_batch(len(batch), request.job_count, payload_bytes)
            self._dispatcher.add_batch(batch, sent_at)
            if self._dispatcher.is_isolating:
                self._fetcher.cancel_takes()
            self._schedule_tick()
        self._schedule_take()

    def _handle_take_error(self, error: Exception) -> None:
        if is_retryable(error):
            log.warning("cannot take jobs: %s", error)
            self._take_handle = self._take_handle or self._loop.call_later(
                RETRY_DELAY_SECONDS, self._take_jobs
            )
        else:
            self._stop_with_error(error)

    def _schedule_tick(self) -> None:
        if self._dispatcher.lease_manager.leases and not self._tick_handle:
            self._tick_handle = self._loop.call_later(_TICK_SECONDS, self._run_tick)

    def _run_tick(self) -> None:
        self._tick_handle = None
        if self._router.is_closed:
            return
        self._dispatcher.run_tick(time.monotonic())
        if self._count_free_slots() <= 0 and not self._prefetch.job_count:
            self._fetcher.cancel_takes()  # No slot is free for their jobs.
        self._schedule_take()
        self._schedule_tick()
