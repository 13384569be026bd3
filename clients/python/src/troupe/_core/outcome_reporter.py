"""Sends each job's outcome to the server, and retries until it is confirmed."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from troupe._core.call import Call
from troupe._core.job_log import log_job
from troupe._core.lease import REVOCATION_REASONS, Lease
from troupe._core.lease_manager import LeaseManager
from troupe._core.outcome import RELEASED, Outcome, make_lost_result_outcome
from troupe._core.retry_policy import RETRY_DELAY_SECONDS, get_error_code, is_retryable
from troupe._core.router import Router
from troupe.errors import CallTimedOut, OutcomeUnknown

# The server closes the connection of a request above `client-query-buffer-limit`.
# A result below this size is never considered the cause of a closed connection.
_MIN_OVERSIZED_BYTES = 512 << 10


class OutcomeReporter:
    """A lease is renewed until the server has replied to its outcome."""

    def __init__(
        self,
        router: Router,
        lease_manager: LeaseManager,
        on_progress: Callable[[], None],
    ) -> None:
        self.pending_count = 0
        self.retrying_leases: set[Lease] = set()  # Sending failed at least once.
        self._router = router
        self._lease_manager = lease_manager
        # Called when `pending_count` reaches 0, or a retried outcome completes.
        self._on_progress = on_progress
        self._retries: list[tuple[Lease, Outcome, Exception]] = []

    def report_outcome(self, lease: Lease, outcome: Outcome) -> None:
        """Ignores every outcome of `lease` after the first."""
        if lease.has_outcome:
            return
        lease.has_outcome = True
        # The server accepts JOB.ACK until the job is redelivered.
        if lease.is_revoked and outcome.command != "JOB.ACK":
            self._lease_manager.remove_lease(lease)
            return
        if lease.progress is not lease.sent_progress:
            self._lease_manager.send_touch(lease)
        self.pending_count += 1
        self._send_outcome(lease, outcome)

    def _send_outcome(self, lease: Lease, outcome: Outcome) -> None:
        on_reply = partial(self._handle_reply, lease, outcome)
        self._router.send(
            Call(outcome.command, lease.key + outcome.args, on_reply, True)
        )

    def _handle_reply(
        self, lease: Lease, outcome: Outcome, error: Exception | None, _: Any
    ) -> None:
        if error and not self._is_final_error(lease, outcome, error):
            return
        self.pending_count -= 1
        self._lease_manager.remove_lease(lease)
        if not self.pending_count or lease in self.retrying_leases:
            self.retrying_leases.discard(lease)
            self._on_progress()

    def _is_final_error(self, lease: Lease, outcome: Outcome, error: Exception) -> bool:
        """Returns False if it has scheduled or sent a retry."""
        code = get_error_code(error)
        if is_retryable(error) and not self._router.is_closed:
            self._schedule_retry(lease, outcome, error)
            return False
        if code and code not in REVOCATION_REASONS and outcome.result is not None:
            self._drop_result(lease, f"the server rejected it: {error}")
            return False
        reason = REVOCATION_REASONS.get(code)
        if reason == "lost" and (lease.has_timed_out or lease.interrupted == "timeout"):
            if outcome.command == "JOB.ACK":
                message = f"{lease.format_timeout()}, and its result is discarded"
                log_job(logging.WARNING, lease, message)
        elif reason != "cancelled" and not (reason and outcome is RELEASED):
            log_job(logging.WARNING, lease, f"{outcome.command} failed: {error}")
        return True

    def _schedule_retry(self, lease: Lease, outcome: Outcome, error: Exception) -> None:
        if lease not in self.retrying_leases:
            self.retrying_leases.add(lease)
            log_job(logging.WARNING, lease, f"retrying {outcome.command}: {error}")
        if not self._retries:
            self._router.loop.call_later(RETRY_DELAY_SECONDS, self._send_retries)
        self._retries.append((lease, outcome, error))

    def _send_retries(self) -> None:
        """An oversized request also fails those that share its connection, so only
        the largest result of a round is dropped."""
        retries, self._retries = self._retries, []
        result_sizes = {
            lease: len(outcome.result or b"")
            for lease, outcome, error in retries
            if isinstance(error, OutcomeUnknown) and not isinstance(error, CallTimedOut)
        }
        largest_lease = max(result_sizes, key=result_sizes.__getitem__, default=None)
        for lease, outcome, error in retries:
            if lease is largest_lease and result_sizes[lease] >= _MIN_OVERSIZED_BYTES:
                self._drop_result(
                    lease, f"cannot send {result_sizes[lease]} bytes: {error}"
                )
            else:
                self._send_outcome(lease, outcome)

    def _drop_result(self, lease: Lease, reason: str) -> None:
        log_job(logging.ERROR, lease, f"the result is lost: {reason}")
        self._send_outcome(lease, make_lost_result_outcome(lease, reason))
