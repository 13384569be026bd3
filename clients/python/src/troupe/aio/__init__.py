"""The asyncio client of the Troupe server. Errors and data classes are in `troupe`."""

from troupe._core.job import Job
from troupe.aio.client import Client, Pending
from troupe.aio.queue import Queue
from troupe.aio.subscription import Subscription
from troupe.aio.worker import Worker

__all__ = ["Client", "Job", "Pending", "Queue", "Subscription", "Worker"]
