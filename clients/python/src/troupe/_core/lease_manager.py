"""The leases that a worker holds, from delivery until the outcome is confirmed."""

import logging
import time
from collections.abc import Callable
from typing import Any

from troupe._core.call import Argument, Call
from troupe._core.job_log import log_job
from troupe._core.lease import (
    MAX_RENEWAL_SECONDS,
    Interruption,
    Lease,
    get_revocation_reason,
)
from troupe._core.renewer_process import RenewerProcess
from troupe._core.router import Router

OnTouchReply = Callable[[Lease, Exception | None], None]


class LeaseManager:
    """Renews on the event loop. The renewer process renews if the loop stalls."""

    def __init__(
        self, router: Router, on_revoked: Callable[[Lease, Interruption], None]
    ) -> None:
        self.leases: set[Lease] = set()
        self.renewer = RenewerProcess(
            router.state.address, self.leases, self._revoke_lease
        )
        self._router = router
        self._on_revoked = on_revoked
        self._renewed_leases: list[Lease] = []  # Not yet sent to the renewer.

    def add_batch(self, batch: list[Lease]) -> None:
        self.leases.update(batch)
        self.renewer.add_leases(batch)

    def remove_lease(self, lease: Lease) -> None:
        self.leases.remove(lease)
        self.renewer.remove_lease(lease)

    def renew_due_leases(self, now: float) -> None:
        renewed_leases, self._renewed_leases = self._renewed_leases, []
        self.renewer.send_rows(
            [lease for lease in renewed_leases if lease in self.leases]
        )
        for lease in self.leases:
            age_seconds = now - lease.renewed_at
            is_due = (
                age_seconds >= MAX_RENEWAL_SECONDS
                or age_seconds >= lease.lease_seconds / 3
                or lease.progress is not lease.sent_progress
            )
            if is_due and not (lease.pending_touch_count or lease.is_revoked):
                self.send_touch(lease)

    def send_touch(
        self, lease: Lease, *options: Argument, on_reply: OnTouchReply | None = None
    ) -> None:
        """Includes any new progress. Calls `on_reply` unless the lease is revoked."""

        def handle_reply(error: Exception | None, _: Any) -> None:
            lease.pending_touch_count -= 1
            if self._router.is_closed or lease not in self.leases:
                return
            earliest_expiry_at = lease.confirmed_at + lease.lease_seconds
            if reason := get_revocation_reason(
                error, lease.earliest_timeout_at, earliest_expiry_at
            ):
                self._revoke_lease(lease, reason)
                return
            if not error:
                lease.confirmed_at = sent_at
                self._renewed_leases.append(lease)
            elif not lease.has_touch_error:
                lease.has_touch_error = True
                log_job(logging.WARNING, lease, f"JOB.TOUCH failed: {error}")
            if on_reply:
                on_reply(lease, error)

        progress = lease.progress
        if progress is not None and progress is not lease.sent_progress:
            options = (*options, "PROGRESS", progress)
        sent_at = time.monotonic()
        lease.sent_progress, lease.renewed_at = progress, sent_at
        lease.pending_touch_count += 1
        self._router.send(Call("JOB.TOUCH", lease.key + options, handle_reply, True))

    def _revoke_lease(self, lease: Lease, reason: Interruption) -> None:
        if not lease.is_revoked:
            lease.is_revoked = True
            self._on_revoked(lease, reason)
