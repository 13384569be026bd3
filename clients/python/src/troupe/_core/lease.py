"""A worker's state for one delivery of a job."""

import math
import mmap
import time
from typing import Any, Literal

from troupe._core import lease_table
from troupe._core.command_table import Limits
from troupe._core.prefetch import MAX_PREFETCH_AGE_SECONDS
from troupe._core.retry_policy import get_error_code

Interruption = Literal["cancelled", "lost", "timeout", "shutdown"]
# The error codes which mean that a delivery token is no longer valid.
REVOCATION_REASONS: dict[str, Interruption] = {
    "CANCELLED": "cancelled",
    "STALE": "lost",
    "NOJOB": "lost",
}
MAX_RENEWAL_SECONDS = 2  # Also bounds the delay until a worker detects a cancellation.
_MODE_PREFETCHED, _MODE_ISOLATED = 1, 2


def get_revocation_reason(
    error: Exception | None, earliest_timeout_at: float, earliest_expiry_at: float
) -> Interruption | None:
    """Classifies the error of a JOB.TOUCH. STALE means a timeout if the job's TIMEOUT
    may have passed on the server and its lease cannot have expired."""
    code = get_error_code(error)
    if code == "STALE" and earliest_timeout_at <= time.monotonic() < earliest_expiry_at:
        return "timeout"
    return REVOCATION_REASONS.get(code)


class Lease:
    """A handler thread only calls `try_start` and sets `progress`. Times are from
    `time.monotonic`."""

    # Class-level defaults, which most instances never override.
    is_prefetched = False
    is_isolated = False
    is_revoked = False
    has_timed_out = False
    has_touch_error = False
    timeout_seconds = math.inf
    # The bounds of the time at which the TIMEOUT passes on the server.
    earliest_timeout_at = timeout_at = math.inf
    report_at = math.inf  # When to report an interrupted handler that is still running.
    pending_touch_count = 0
    progress: bytes | None = None
    sent_progress: bytes | None = None
    interrupted: Interruption | None = None

    def __init__(
        self,
        delivery: list[Any],
        sent_at: float,
        received_at: float,
        table: mmap.mmap,
        limits: Limits,
    ) -> None:
        """The server delivered the job between `sent_at` and `received_at`."""
        queue, job_id, token, attempt, payload, lease_ms, timeout_ms, mode = delivery
        # The first arguments of JOB.ACK, JOB.FAIL, JOB.RELEASE and JOB.TOUCH.
        self.key: tuple[bytes, bytes, int] = (queue, job_id, token)
        self.attempt: int = attempt
        self.payload: bytes = payload
        self.limits = limits
        self.lease_seconds: float = lease_ms / 1000
        self.received_at = self.renewed_at = received_at
        self.confirmed_at = sent_at  # When the last successful take or touch was sent.
        self.start_deadline = sent_at + self.lease_seconds / 3
        self.started_at = 0.0
        self.has_outcome = False
        self.table_index = 0
        self._table = table
        if mode == _MODE_PREFETCHED:
            self.mark_prefetched()
        elif mode == _MODE_ISOLATED:
            self.is_isolated = True
        if timeout_ms:
            self.timeout_seconds = timeout_ms / 1000
            if not self.is_isolated:  # Otherwise the TIMEOUT runs from START.
                self.start_timeout(sent_at, received_at)

    def start_timeout(self, sent_at: float, received_at: float) -> None:
        """The arguments are the times of the call that started the job's TIMEOUT."""
        self.earliest_timeout_at = sent_at + self.timeout_seconds
        self.timeout_at = received_at + self.timeout_seconds

    def mark_prefetched(self) -> None:
        self.is_prefetched = True
        if self.start_deadline > self.received_at + MAX_PREFETCH_AGE_SECONDS:
            self.start_deadline = self.received_at + MAX_PREFETCH_AGE_SECONDS

    def try_start(self) -> bool:
        """Returns False if the lease may have expired, or the job may be released."""
        if self.has_outcome:  # Its table entry may belong to another lease.
            return False
        self._table[self.table_index] = lease_table.CLAIMED  # Before the clock is read.
        now = time.monotonic()
        if self.interrupted or now > self.start_deadline:
            return False
        self.started_at = now
        return True

    def format_timeout(self) -> str:
        return (
            f"the handler exceeded its TIMEOUT of {self.timeout_seconds * 1000:.0f} ms"
        )
