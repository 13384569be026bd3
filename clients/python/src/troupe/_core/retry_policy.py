"""Classifies errors as transient or permanent, and computes retry delays."""

import random
import ssl
from typing import Any

from troupe.errors import OutcomeUnknown, ServerError

MAX_SEND_COUNT = 8  # Bounds the retries of a call that itself breaks the connection.
RETRY_DELAY_SECONDS = 0.5  # Before a worker retries a call whose error `is_retryable`.
TRANSIENT_CODES = ("LOADING", "BUSY", "CLUSTERDOWN", "MASTERDOWN", "READONLY")
_MIN_BACKOFF_SECONDS = 0.05


class UnsupportedServerError(ConnectionError):
    """The server lacks a part of the protocol that the client requires."""


def get_error_code(error: Exception | None) -> str:
    return error.code if isinstance(error, ServerError) else ""


def get_rejection_cause(result: Any) -> str | None:
    """`result` is from an error reply. Returns None if the call may have executed."""
    if isinstance(result, dict) and result.get("executed") is False:
        return str(result["cause"])
    return None


def is_retryable(error: Exception) -> bool:
    """Whether a worker retries a call. MISCONF means that the server's disk is full."""
    code = get_error_code(error)
    return isinstance(error, OutcomeUnknown) or code in (*TRANSIENT_CODES, "MISCONF")


def is_permanent_error(error: Exception) -> bool:
    """Whether a connection attempt would fail again, as with a wrong password."""
    if isinstance(error, ServerError):
        return error.code not in TRANSIENT_CODES
    if isinstance(
        error, (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError)
    ):
        return False
    return isinstance(error, (ssl.SSLError, UnsupportedServerError))


def get_backoff_seconds(failure_count: int, max_seconds: float) -> float:
    """Exponential backoff, with jitter so that clients do not reconnect together."""
    seconds = min(_MIN_BACKOFF_SECONDS * 2 ** min(failure_count, 10), max_seconds)
    return random.uniform(seconds / 2, seconds)
