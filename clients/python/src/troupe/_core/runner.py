"""The interface of the thread pool or task pool that runs a worker's handlers."""

from collections.abc import Callable
from typing import Protocol

from troupe._core.lease import Lease
from troupe._core.outcome import Outcome

# The outcome is None if `Lease.try_start` returned False.
OnFinished = Callable[[Lease, Outcome | None], None]


class Runner(Protocol):
    """Limits handler concurrency. Its methods and callbacks run on the event loop."""

    def enqueue_jobs(self, batch: list[Lease]) -> None:
        ...

    def dequeue_unstarted(self) -> list[Lease]:
        """Removes and returns the jobs that have not started."""

    def interrupt_handler(self, lease: Lease) -> None:
        ...

    def format_stack(self, lease: Lease) -> str:
        """Returns the stack of a running handler, or an empty string."""

    def detach_handler(self, lease: Lease) -> bool:
        """Frees a running handler's slot. Returns False if it has already ended."""

    def close(self) -> None:
        ...
