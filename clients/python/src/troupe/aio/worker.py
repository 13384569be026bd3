"""Runs each job's handler as a task."""

import asyncio
import inspect
import traceback
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from troupe._core.arguments import check_type
from troupe._core.job import Job
from troupe._core.lease import Lease
from troupe._core.outcome import (
    RELEASED,
    Outcome,
    make_failure_outcome,
    make_success_outcome,
)
from troupe._core.runner import OnFinished
from troupe._core.worker_base import WorkerBase, check_handler
from troupe._core.worker_settings import DEFAULT_GRACE_SECONDS, make_worker_settings
from troupe.aio.client import Client

Handler = Callable[[Job], Awaitable[object]]


class _TaskRunner:
    def __init__(
        self, handler: Handler, concurrency: int, on_finished: OnFinished
    ) -> None:
        self._handler = handler
        self._concurrency = concurrency
        self._on_finished = on_finished
        self._ready_leases: deque[Lease] = deque()
        self._running_tasks: dict[Lease, asyncio.Task[Outcome | None]] = {}
        self._detached_tasks: dict[Lease, asyncio.Task[Outcome | None]] = {}

    def enqueue_jobs(self, batch: list[Lease]) -> None:
        self._ready_leases += batch
        while self._ready_leases and len(self._running_tasks) < self._concurrency:
            lease = self._ready_leases.popleft()
            self._running_tasks[lease] = task = asyncio.create_task(
                self._run_handler(lease)
            )
            task.add_done_callback(partial(self._handle_task_done, lease))

    def dequeue_unstarted(self) -> list[Lease]:
        leases, self._ready_leases = self._ready_leases, deque()
        return list(leases)

    def interrupt_handler(self, lease: Lease) -> None:
        if lease in self._running_tasks:
            self._running_tasks[lease].cancel()

    def format_stack(self, lease: Lease) -> str:
        """Follows the chain of awaits, which `Task.get_stack` does not."""
        frames = []
        coroutine: Any = self._running_tasks[lease].get_coro()
        while frame := getattr(coroutine, "cr_frame", None):
            frames.append((frame, frame.f_lineno))
            coroutine = coroutine.cr_await
        return "".join(traceback.StackSummary.extract(frames).format())

    def detach_handler(self, lease: Lease) -> bool:
        if self._running_tasks[lease].done():
            return False
        self._detached_tasks[lease] = self._running_tasks.pop(lease)
        self.enqueue_jobs([])
        return True

    def close(self) -> None:
        """Raises GeneratorExit in stuck handlers. They ignore cancellation, so
        `asyncio.run` would never return."""
        for task in self._detached_tasks.values():
            coroutine: Any = task.get_coro()
            with suppress(RuntimeError):
                coroutine.close()
            task.cancel()

    async def _run_handler(self, lease: Lease) -> Outcome | None:
        if not lease.try_start():
            return None
        try:
            result: object = self._handler(Job(lease))
            # A synchronous handler has already run, so its result is accepted.
            if inspect.isawaitable(result):
                result = await result
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:
            return make_failure_outcome(lease, error)
        return make_success_outcome(lease, result)

    def _handle_task_done(
        self, lease: Lease, task: "asyncio.Task[Outcome | None]"
    ) -> None:
        self._running_tasks.pop(lease, None)
        self._detached_tasks.pop(lease, None)
        is_aborted = task.cancelled() or task.exception()
        self._on_finished(lease, RELEASED if is_aborted else task.result())
        self.enqueue_jobs([])


class Worker(WorkerBase):
    """Awaits `handler` for the jobs of `queues`, which are in priority order.

    Its return value is the job's result, and an exception fails the attempt. Its task
    is cancelled when the job is interrupted; `job.interrupted` has the reason.
    `prefetch` is the maximum number of unstarted jobs: 2,000 by default; 0 disables it.
    """

    def __init__(
        self,
        client: Client,
        queues: str | Sequence[str],
        handler: Handler,
        *,
        concurrency: int = 1,
        prefetch: int | None = None,
        grace: float = DEFAULT_GRACE_SECONDS,
        handle_signals: bool = True,
    ) -> None:
        check_type("client", client, Client)
        check_handler(handler)
        create_runner = partial(_TaskRunner, handler, concurrency)
        settings = make_worker_settings(queues, concurrency, grace, prefetch)
        super().__init__(settings, create_runner, handle_signals)
        self._client = client

    async def run(self) -> None:
        """Runs until it is stopped. If cancelled, it releases its jobs immediately."""
        with self._make_signal_context():
            await self._run_worker_loop(self._client._current_address)
