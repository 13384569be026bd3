"""Converts a handler's result or exception into JOB.ACK, JOB.FAIL or JOB.RELEASE."""

import asyncio
import traceback
from typing import NamedTuple

from troupe._core.call import Argument
from troupe._core.job_options import encode_value, to_milliseconds
from troupe._core.lease import Lease
from troupe.errors import FatalError, JobInterrupted, RetryLater


class Outcome(NamedTuple):
    command: str
    args: tuple[Argument, ...] = ()  # After the queue, id and token.
    result: bytes | None = None
    error: BaseException | None = None  # From the handler, or from encoding its result.

    @property
    def is_interruption(self) -> bool:
        return isinstance(self.error, (JobInterrupted, asyncio.CancelledError))


RELEASED = Outcome("JOB.RELEASE")
_SUCCEEDED = Outcome("JOB.ACK")


def summarize_error(lease: Lease, error: BaseException) -> str:
    summary = "".join(traceback.format_exception_only(type(error), error)).strip()
    return summary[: lease.limits.max_error_bytes // 4]


def _format_error(
    lease: Lease, summary: str, error: BaseException | None = None
) -> bytes:
    """Returns `summary` and the end of the traceback, within `max_error_bytes`."""
    max_bytes = lease.limits.max_error_bytes
    message = summary.encode(errors="backslashreplace")[: max_bytes // 4]
    if error is not None:
        trace = "".join(traceback.format_exception(error))
        tail_start = len(message) + 1 - max_bytes
        message += b"\n" + trace.encode(errors="backslashreplace")[tail_start:]
    return message.decode(errors="ignore").encode()


def make_failure_outcome(lease: Lease, error: BaseException) -> Outcome:
    options: tuple[Argument, ...] = ()
    if isinstance(error, FatalError):
        options = ("FATAL",)
    elif isinstance(error, RetryLater):
        options = ("DELAY", to_milliseconds(error.delay))
    message = _format_error(lease, summarize_error(lease, error), error)
    return Outcome("JOB.FAIL", (message, *options), error=error)


def make_success_outcome(lease: Lease, result: object) -> Outcome:
    """Acknowledges the job even if `result` cannot be sent."""
    if result is None:
        return _SUCCEEDED
    try:
        data = encode_value(result, "the result")
        max_bytes = lease.limits.max_result_bytes
        if len(data) > max_bytes:
            raise ValueError(
                f"the result has {len(data)} bytes, above the maximum of {max_bytes}"
            )
    except Exception as error:
        outcome = make_lost_result_outcome(lease, summarize_error(lease, error))
        return outcome._replace(error=error)
    return Outcome("JOB.ACK", ("RESULT", data), data)


def make_lost_result_outcome(lease: Lease, reason: str) -> Outcome:
    return Outcome("JOB.ACK", ("NORESULT", _format_error(lease, reason)))


def make_timeout_outcome(lease: Lease, error: BaseException | None = None) -> Outcome:
    return Outcome("JOB.FAIL", (_format_error(lease, lease.format_timeout(), error),))
