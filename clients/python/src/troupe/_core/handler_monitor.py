"""Interrupts handlers, and logs those that fail or are stuck."""

import logging
import math
import time
from collections.abc import Iterable

from troupe._core.job_log import log_job
from troupe._core.lease import Interruption, Lease
from troupe._core.lease_manager import LeaseManager
from troupe._core.outcome import Outcome, summarize_error
from troupe._core.runner import Runner
from troupe.errors import RetryLater

_STUCK_SECONDS = 1  # From an interrupt until a handler counts as ignoring it.
# A lease that is lost at most this long before its TIMEOUT is reported as a timeout.
_TIMEOUT_SKEW_SECONDS = 0.25


class HandlerMonitor:
    def __init__(self, lease_manager: LeaseManager, runner: Runner) -> None:
        # Replaced instead of modified, so that any thread may read it.
        self.stuck_leases: tuple[Lease, ...] = ()
        self._lease_manager = lease_manager
        self._runner = runner

    def interrupt_handler(self, lease: Lease, reason: Interruption) -> None:
        now = time.monotonic()
        if reason == "timeout":  # Earlier than `timeout_at` if the reply was delayed.
            lease.timeout_at = min(lease.timeout_at, now)
            lease.has_timed_out |= lease.has_outcome  # `check_handlers` skips those.
        if lease.interrupted or lease.has_outcome:
            return
        if reason == "lost" and now >= lease.timeout_at - _TIMEOUT_SKEW_SECONDS:
            reason = "timeout"
        lease.interrupted, lease.report_at = reason, now + _STUCK_SECONDS
        if reason == "lost":
            log_job(logging.WARNING, lease, "the lease is lost")
        elif reason == "timeout":
            log_job(logging.ERROR, lease, lease.format_timeout())
        self._runner.interrupt_handler(lease)

    def check_handlers(self, leases: Iterable[Lease], now: float) -> list[Lease]:
        """Returns the leases whose handlers have just become stuck."""
        newly_stuck = []
        for lease in leases:
            if not lease.started_at:
                continue
            if now >= lease.timeout_at and not lease.has_timed_out:
                lease.has_timed_out = True
                if not lease.is_revoked:  # The server applies the TIMEOUT at a touch.
                    self._lease_manager.send_touch(lease)
                self.interrupt_handler(lease, "timeout")
                lease.report_at = now + _STUCK_SECONDS
            elif now >= lease.report_at and self._report_unresponsive(lease, now):
                newly_stuck.append(lease)
        self.stuck_leases += tuple(newly_stuck)
        return newly_stuck

    def record_outcome(self, lease: Lease, outcome: Outcome) -> None:
        if lease in self.stuck_leases:
            self.stuck_leases = tuple(
                other for other in self.stuck_leases if other is not lease
            )
            run_seconds = time.monotonic() - lease.started_at
            message = f"the stuck handler has ended after {run_seconds:.1f} s"
            log_job(logging.WARNING, lease, message)
        if (error := outcome.error) is None:
            return
        if outcome.command == "JOB.ACK":
            message = f"the result is lost: {summarize_error(lease, error)}"
            log_job(logging.ERROR, lease, message, error)
        elif isinstance(error, Exception) or not lease.interrupted:
            message = f"attempt {lease.attempt} failed: {summarize_error(lease, error)}"
            if isinstance(error, RetryLater):
                log_job(logging.WARNING, lease, message)
            else:
                log_job(logging.ERROR, lease, message, error)

    def _report_unresponsive(self, lease: Lease, now: float) -> bool:
        """Returns whether the handler is stuck, in which case its slot is freed."""
        lease.report_at = math.inf
        stack = self._runner.format_stack(lease)
        run_time = f"it has run for {now - lease.started_at:.1f} s"
        if lease.has_timed_out and self._runner.detach_handler(lease):
            message = f"the handler is stuck past its TIMEOUT; {run_time}"
            log_job(logging.ERROR, lease, message, stack=stack)
            return True
        if stack:
            message = f"the handler ignores its interrupt ({lease.interrupted})"
            log_job(logging.WARNING, lease, f"{message}; {run_time}", stack=stack)
        return False
