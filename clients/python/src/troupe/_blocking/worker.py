"""Runs handlers on threads, while the event loop thread renews their leases."""

import asyncio
import inspect
import queue
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from troupe._blocking.client import Client
from troupe._blocking.loop_thread import get_loop_thread
from troupe._blocking.pending import run_blocking
from troupe._core import job
from troupe._core.arguments import check_seconds, check_type
from troupe._core.lease import Lease
from troupe._core.outcome import Outcome, make_failure_outcome, make_success_outcome
from troupe._core.runner import OnFinished
from troupe._core.worker_base import WorkerBase, check_handler
from troupe._core.worker_settings import DEFAULT_GRACE_SECONDS, make_worker_settings
from troupe.errors import JobInterrupted

_IO_INTERVAL_SECONDS = 0.001


class Job(job.Job):
    """A thread cannot be cancelled, so a long handler should call `check`."""

    def __init__(self, lease: Lease, interrupt_condition: threading.Condition) -> None:
        super().__init__(lease)
        self._interrupt_condition = interrupt_condition

    def check(self) -> None:
        """Raises JobInterrupted if `interrupted` is set."""
        if self.interrupted:
            raise JobInterrupted(self.interrupted)

    def sleep(self, seconds: float) -> None:
        """Like time.sleep, but raises JobInterrupted as soon as `check` would."""
        check_seconds("seconds", seconds)
        with self._interrupt_condition:
            self._interrupt_condition.wait_for(lambda: self.interrupted, seconds)
        self.check()


Handler = Callable[[Job], object]


class _ThreadRunner:
    """Its threads are daemons, so a handler that never ends cannot prevent an exit."""

    def __init__(
        self, handler: Handler, concurrency: int, on_finished: OnFinished
    ) -> None:
        self._handler = handler
        self._on_finished = on_finished
        self._ready_leases: queue.SimpleQueue[Lease | None] = queue.SimpleQueue()
        self._interrupt_condition = threading.Condition()
        # A handler is detached if `detach_handler` removes its entry first.
        self._thread_ids: dict[Lease, int] = {}
        self._io_due_at = 0.0
        self._outcomes: deque[tuple[Lease, Outcome | None]] = deque()
        self._is_drain_posted = False
        for _ in range(concurrency):
            self._start_thread()

    def enqueue_jobs(self, batch: list[Lease]) -> None:
        for lease in batch:
            self._ready_leases.put(lease)

    def dequeue_unstarted(self) -> list[Lease]:
        batch = []
        with suppress(queue.Empty):
            while lease := self._ready_leases.get_nowait():
                batch.append(lease)
            self._ready_leases.put(None)
        return batch

    def interrupt_handler(self, lease: Lease) -> None:
        with self._interrupt_condition:
            self._interrupt_condition.notify_all()

    def format_stack(self, lease: Lease) -> str:
        frame = sys._current_frames().get(self._thread_ids.get(lease, 0))
        return "".join(traceback.format_stack(frame)) if frame else ""

    def detach_handler(self, lease: Lease) -> bool:
        if self._thread_ids.pop(lease, None) is None:
            return False
        self._start_thread()
        return True

    def close(self) -> None:
        self._ready_leases.put(None)

    def _start_thread(self) -> None:
        threading.Thread(
            target=self._process_jobs, name="troupe-job", daemon=True
        ).start()

    def _process_jobs(self) -> None:
        post, thread_id = get_loop_thread().post, threading.get_ident()
        while lease := self._ready_leases.get():
            self._thread_ids[lease] = thread_id
            outcome = self._run_handler(lease) if lease.try_start() else None
            is_detached = self._thread_ids.pop(lease, None) is None
            self._outcomes.append((lease, outcome))
            if not self._is_drain_posted:
                self._is_drain_posted = True
                post(self._drain_outcomes)
            if is_detached:
                return
            if time.monotonic() > self._io_due_at and not self._ready_leases.empty():
                self._wait_for_io()
        self._ready_leases.put(None)  # Stops the next thread.

    def _drain_outcomes(self) -> None:
        self._is_drain_posted = False
        for _ in range(len(self._outcomes)):
            self._on_finished(*self._outcomes.popleft())

    def _wait_for_io(self) -> None:
        """Lets the loop send outcomes and read the reply to QUEUE.WATCH. Otherwise it
        would get the GIL only after hundreds of short handlers."""
        lock = threading.Lock()
        lock.acquire()
        get_loop_thread().post(
            lambda: asyncio.get_running_loop().call_soon(lock.release)
        )
        lock.acquire()
        self._io_due_at = time.monotonic() + _IO_INTERVAL_SECONDS

    def _run_handler(self, lease: Lease) -> Outcome:
        try:
            result = self._handler(Job(lease, self._interrupt_condition))
            if inspect.iscoroutine(result):  # Its body has not run.
                result.close()
                raise TypeError("an async handler needs troupe.aio.Worker")
        except BaseException as error:
            return make_failure_outcome(lease, error)
        return make_success_outcome(lease, result)


class Worker(WorkerBase):
    """Calls `handler` for the jobs of `queues`, which are in priority order.

    Its return value is the job's result, and an exception fails the attempt.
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
        if inspect.iscoroutinefunction(handler):
            raise TypeError("an async handler needs troupe.aio.Worker")
        create_runner = partial(_ThreadRunner, handler, concurrency)
        settings = make_worker_settings(queues, concurrency, grace, prefetch)
        super().__init__(settings, create_runner, handle_signals)
        self._client = client

    def run(self) -> None:
        """Runs until `stop`, or on the main thread until SIGTERM or SIGINT."""
        with self._make_signal_context():
            run_blocking(
                lambda: self._run_worker_loop(self._client._aio._current_address)
            )
