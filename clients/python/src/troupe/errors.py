"""The exceptions that calls raise, and those that handlers raise to fail a job."""

from troupe._core.arguments import check_seconds


class TroupeError(Exception):
    """The base class of the errors that a call can raise."""


class ServerError(TroupeError):
    """An error reply. Programs branch on `code`, such as "WRONGTYPE" or "QUEUEFULL"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code} {self.message}"


class ConnectionFailed(TroupeError, ConnectionError):
    """The call was not executed."""


class OutcomeUnknown(TroupeError):
    """The call was sent and its reply was lost, so it may or may not have run."""


class CallTimedOut(OutcomeUnknown):
    """The server did not reply within the client's `call_timeout`."""


class CallCancelled(TroupeError):
    """The call was cancelled before it had any effect."""


class SubscriptionOverflow(TroupeError):
    """A subscription has ended because its unread messages exceeded `backlog`."""


class FatalError(Exception):
    """A handler raises this to make the job `dead` with no further attempts."""


class RetryLater(Exception):
    """A handler raises this to fail the attempt and retry after `delay` seconds."""

    def __init__(self, delay: float, message: str = "") -> None:
        check_seconds("delay", delay)
        super().__init__(delay, message)
        self.delay = delay


class JobInterrupted(BaseException):
    """Unwinds an interrupted handler. `except Exception` does not catch it."""
