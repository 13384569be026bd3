"""The blocking client of the Troupe server. `troupe.aio` is the asyncio client."""

from troupe._blocking.client import Client, Subscription
from troupe._blocking.pending import Pending
from troupe._blocking.queue import Queue
from troupe._blocking.worker import Job, Worker
from troupe._core.call import Argument
from troupe._core.job_info import JobInfo
from troupe._core.job_options import JobOptions
from troupe._core.subscriptions import Message
from troupe.errors import (
    CallCancelled,
    CallTimedOut,
    ConnectionFailed,
    FatalError,
    JobInterrupted,
    OutcomeUnknown,
    RetryLater,
    ServerError,
    SubscriptionOverflow,
    TroupeError,
)

__all__ = [
    "Argument",
    "CallCancelled",
    "CallTimedOut",
    "Client",
    "ConnectionFailed",
    "FatalError",
    "Job",
    "JobInfo",
    "JobInterrupted",
    "JobOptions",
    "Message",
    "OutcomeUnknown",
    "Pending",
    "Queue",
    "RetryLater",
    "ServerError",
    "Subscription",
    "SubscriptionOverflow",
    "TroupeError",
    "Worker",
]
