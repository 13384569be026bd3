"""The argument of a handler."""

import json
from typing import Any

from troupe._core.job_options import encode_value
from troupe._core.lease import Interruption, Lease
from troupe._core.strings import to_text


class Job:
    """One delivery of a job."""

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self.payload: bytes = lease.payload
        self.attempt: int = lease.attempt  # Starts at 1.

    def __repr__(self) -> str:
        return f"<Job {self.id} of {self.queue}, attempt {self.attempt}>"

    @property
    def queue(self) -> str:
        return to_text(self._lease.key[0])

    @property
    def id(self) -> str:
        return to_text(self._lease.key[1])

    @property
    def text(self) -> str:
        return self.payload.decode()

    def json(self) -> Any:
        return json.loads(self.payload)

    @property
    def interrupted(self) -> Interruption | None:
        """The reason why the handler should stop, or None."""
        return self._lease.interrupted

    def progress(self, value: object) -> None:
        """Does not block. The latest `value` is sent in the background."""
        data = encode_value(value, "progress")
        max_bytes = self._lease.limits.max_progress_bytes
        if len(data) > max_bytes:
            raise ValueError(
                f"progress has {len(data)} bytes, above the maximum of {max_bytes}"
            )
        self._lease.progress = data
