"""Decides when each delivered job starts, or releases it."""

import math
import time
from collections.abc import Callable, Iterable

from troupe._core.handler_monitor import HandlerMonitor
from troupe._core.lease import Interruption, Lease
from troupe._core.lease_manager import LeaseManager
from troupe._core.log import log
from troupe._core.outcome import RELEASED, Outcome, make_timeout_outcome
from troupe._core.outcome_reporter import OutcomeReporter
from troupe._core.prefetch import MAX_PREFETCH_AGE_SECONDS, PrefetchLimit
from troupe._core.queue_watches import QueueWatches
from troupe._core.retry_policy import RETRY_DELAY_SECONDS, get_error_code, is_retryable
from troupe._core.router import Router
from troupe._core.runner import OnFinished, Runner


class Dispatcher:
    """Invariant: a lease without an outcome is in exactly one of `active_leases`,
    `monitor.stuck_leases` and `_isolated_queue`."""

    def __init__(
        self,
        router: Router,
        concurrency: int,
        prefetch: PrefetchLimit,
        create_runner: Callable[[OnFinished], Runner],
        on_change: Callable[[], None],  # A slot is free, or outcomes are confirmed.
        on_failure: Callable[[Exception], None],
    ) -> None:
        self.active_leases: set[Lease] = set()  # Running, or waiting to start.
        self.runner = create_runner(self._handle_finished)
        self.lease_manager = LeaseManager(router, self._handle_revoked)
        self.reporter = OutcomeReporter(router, self.lease_manager, on_change)
        self.monitor = HandlerMonitor(self.lease_manager, self.runner)
        self._loop = router.loop
        self._concurrency = concurrency
        self._prefetch = prefetch
        self._on_change = on_change
        self._on_failure = on_failure
        self._watches = QueueWatches(router, self._handle_invalidated)
        self._unconfirmed_leases: set[Lease] = set()  # Active, with a touch in flight.
        self._isolated_queue: list[Lease] = []
        self._isolated_lease: Lease | None = None  # The last one dequeued.
        self._is_stopping = False

    @property
    def is_isolating(self) -> bool:
        """An isolated job excludes others until its outcome is confirmed."""
        lease = self._isolated_lease
        if lease and (
            lease not in self.lease_manager.leases or lease in self.monitor.stuck_leases
        ):
            self._isolated_lease = None
        return bool(self._isolated_lease or self._isolated_queue)

    def add_batch(self, batch: list[Lease], sent_at: float) -> None:
        """`sent_at` is when the JOB.TAKE that delivered `batch` was sent."""
        must_release = self._is_stopping or self.is_isolating
        free_slot_count = max(0, self._concurrency - len(self.active_leases))
        for lease in batch[free_slot_count:]:  # Another take has used the slots.
            if not lease.is_isolated:
                lease.mark_prefetched()
        self.lease_manager.add_batch(batch)
        if batch and batch[-1].is_isolated and not self._is_stopping:
            self._isolated_queue.append(batch[-1])
            batch = batch[:-1]
            self._release_prefetched(lambda _: True)
        if must_release:
            self._release_jobs(batch)
            return
        capacity = (
            self._concurrency + self._prefetch.max_job_count - len(self.active_leases)
        )
        self._release_jobs(batch[max(0, capacity) :])
        self._accept_jobs(batch[: max(0, capacity)], sent_at)

    def start_isolated_if_idle(self) -> None:
        """Requires that no JOB.TAKE is outstanding."""
        if self._isolated_queue and not (
            self.active_leases or self.reporter.pending_count
        ):
            self._isolated_lease = self._isolated_queue.pop(0)
            self.active_leases.add(self._isolated_lease)
            self._confirm_lease(self._isolated_lease)

    def run_tick(self, now: float) -> None:
        if any(
            lease.is_prefetched and not lease.started_at and now > lease.start_deadline
            for lease in self.active_leases
        ):
            self._prefetch.job_count = 0
            self._release_prefetched(lambda _: True)
        self.active_leases.difference_update(
            self.monitor.check_handlers(self.active_leases, now)
        )
        self.lease_manager.renew_due_leases(now)

    def release_unstarted_jobs(self) -> None:
        """Also releases every job that is delivered from now on."""
        self._is_stopping = True
        isolated_leases, self._isolated_queue = self._isolated_queue, []
        self._release_jobs(
            [
                *self.runner.dequeue_unstarted(),
                *self._unconfirmed_leases,
                *isolated_leases,
            ]
        )

    def abandon_handlers(self) -> None:
        for lease in [*self.active_leases, *self.monitor.stuck_leases]:
            self.monitor.interrupt_handler(lease, "shutdown")
            if lease.has_timed_out:
                self.reporter.report_outcome(lease, make_timeout_outcome(lease))
        self._release_jobs(list(self.active_leases))
        self.runner.close()

    def _accept_jobs(self, batch: list[Lease], sent_at: float) -> None:
        now, startable_leases = time.monotonic(), []
        invalid_queues = {
            queue
            for queue in {lease.key[0] for lease in batch}
            if self._isolated_queue
            or self._watches.is_invalidated_since(queue, sent_at)
        }
        self.active_leases.update(batch)
        for lease in batch:
            can_start = now < lease.start_deadline
            if lease.is_prefetched and (
                not can_start or lease.key[0] in invalid_queues
            ):
                self._release_jobs([lease])
            elif can_start:
                startable_leases.append(lease)
            else:
                self._confirm_lease(lease)
        self.runner.enqueue_jobs(startable_leases)
        for queue in {
            lease.key[0] for lease in startable_leases if lease.is_prefetched
        }:
            self._watches.watch_queue(queue)

    def _confirm_lease(self, lease: Lease) -> None:
        """Starts the job after JOB.TOUCH confirms that its lease has not expired."""
        if not lease.has_outcome:
            self._unconfirmed_leases.add(lease)
            options = ("START",) if lease.is_isolated else ()
            self.lease_manager.send_touch(
                lease, *options, on_reply=self._handle_confirmed
            )
            lease.start_deadline = lease.renewed_at + max(
                lease.lease_seconds / 3, MAX_PREFETCH_AGE_SECONDS
            )

    def _handle_confirmed(self, lease: Lease, error: Exception | None) -> None:
        if lease not in self._unconfirmed_leases:
            return
        if not error:
            self._unconfirmed_leases.remove(lease)
            if lease.is_isolated and lease.timeout_seconds < math.inf:
                lease.start_timeout(lease.confirmed_at, time.monotonic())
                self.lease_manager.renewer.send_rows([lease])
            self.runner.enqueue_jobs([lease])
        elif is_retryable(error):
            self._loop.call_later(RETRY_DELAY_SECONDS, self._confirm_lease, lease)
        elif lease.is_isolated:  # Releasing it would cause an infinite loop.
            self._on_failure(error)
        else:
            self._release_jobs([lease])

    def _handle_finished(self, lease: Lease, outcome: Outcome | None) -> None:
        if outcome:
            self.active_leases.discard(lease)
            now = time.monotonic()
            if now >= lease.timeout_at:  # A handler may have blocked every tick.
                lease.has_timed_out = True
            if outcome.error is not None or lease.has_timed_out:
                self.monitor.record_outcome(lease, outcome)
            if lease.interrupted == "timeout" and outcome.is_interruption:
                outcome = make_timeout_outcome(lease, outcome.error)
            self.reporter.report_outcome(lease, outcome)
            self._prefetch.record_completion(now - lease.received_at)
            self._on_change()
        elif lease.is_prefetched or lease.interrupted or self._is_stopping:
            self._prefetch.job_count = 0
            self._release_jobs([lease])
        else:
            self._confirm_lease(lease)

    def _handle_revoked(self, lease: Lease, reason: Interruption) -> None:
        self.monitor.interrupt_handler(lease, reason)
        if lease in self._isolated_queue:
            self._isolated_queue.remove(lease)
            self._release_jobs([lease])
        elif lease in self._unconfirmed_leases:
            self._release_jobs([lease])

    def _handle_invalidated(self, queue: bytes, error: Exception | None) -> None:
        if get_error_code(error) == "NOPERM" and self._prefetch.max_job_count:
            log.warning("prefetch is disabled because QUEUE.WATCH failed: %r", error)
            self._prefetch.max_job_count = 0
        self._prefetch.job_count = 0
        self._release_prefetched(lambda lease: lease.key[0] == queue)

    def _release_prefetched(self, is_selected: Callable[[Lease], bool]) -> None:
        kept_leases: list[Lease] = []
        released_leases: list[Lease] = []
        for lease in self.runner.dequeue_unstarted():
            is_released = lease.is_prefetched and is_selected(lease)
            (released_leases if is_released else kept_leases).append(lease)
        self.runner.enqueue_jobs(kept_leases)
        self._release_jobs(released_leases)

    def _release_jobs(self, batch: Iterable[Lease]) -> None:
        for lease in batch:
            self.active_leases.discard(lease)
            self._unconfirmed_leases.discard(lease)
            self.reporter.report_outcome(lease, RELEASED)
            self._on_change()
