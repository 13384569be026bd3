"""A future for an operation that runs on the event loop thread."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from troupe._blocking.loop_thread import get_loop_thread
from troupe._core.arguments import check_callable, check_type
from troupe.aio.client import Pending as AioPending

Result = TypeVar("Result")
_tasks: "set[asyncio.Task[None]]" = set()  # The loop's own references are weak.


class Pending(Generic[Result]):
    """A call in flight."""

    def __init__(self, start: Callable[[], Awaitable[Result]]) -> None:
        self._future: concurrent.futures.Future[Result] = concurrent.futures.Future()
        self._awaitable: Awaitable[Result] | None = None
        self._loop_thread = get_loop_thread()
        self._loop_thread.post(lambda: self._create_task(start))

    def result(self, timeout: float | None = None) -> Result:
        """A TimeoutError does not cancel the call."""
        if timeout is not None:
            check_type("timeout", timeout, int, float)
        if threading.current_thread() is self._loop_thread.thread and not self.done():
            raise RuntimeError(
                "result() would deadlock on the client's event loop thread"
            )
        return self._future.result(timeout)

    def done(self) -> bool:
        return self._future.done()

    def add_done_callback(
        self, callback: Callable[["Pending[Result]"], object]
    ) -> None:
        """`callback` runs on the event loop thread, so it must not block."""
        check_callable("callback", callback)
        self._future.add_done_callback(lambda _: callback(self))

    def cancel(self) -> None:
        """A call from `send` raises CallCancelled, or returns its reply if it has
        already executed. An add is not cancelled."""
        # Deferred twice, like the start of the call, so that it runs after that.
        self._loop_thread.post(
            lambda: self._task.get_loop().call_soon(self._cancel_call)
        )

    def _cancel_call(self) -> None:
        if isinstance(self._awaitable, AioPending):
            self._awaitable.cancel()

    def _create_task(self, start: Callable[[], Awaitable[Result]]) -> None:
        self._task = asyncio.create_task(self._resolve_future(start))
        _tasks.add(self._task)
        self._task.add_done_callback(_tasks.discard)

    async def _resolve_future(self, start: Callable[[], Awaitable[Result]]) -> None:
        try:
            self._awaitable = start()
            self._future.set_result(await self._awaitable)
        except Exception as error:
            self._future.set_exception(error)


def run_blocking(start: Callable[[], Awaitable[Result]]) -> Result:
    """Cancels the call if the wait is interrupted, as by KeyboardInterrupt."""
    pending = Pending(start)
    try:
        return pending.result()
    finally:
        if not pending.done():
            pending._loop_thread.post(lambda: pending._task.cancel())
