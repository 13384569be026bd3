"""The thread whose event loop serves every blocking client of the process."""

import asyncio
import os
import selectors
import threading
from collections import deque
from collections.abc import Callable


class LoopThread:
    def __init__(self) -> None:
        # Not epoll, whose state a forked child would share with its parent.
        self._loop = asyncio.SelectorEventLoop(selectors.PollSelector())
        self._callbacks: deque[Callable[[], object]] = deque()
        self._is_wakeup_pending = False
        self.thread = threading.Thread(
            target=self._loop.run_forever, name="troupe", daemon=True
        )
        self.thread.start()

    def post(self, callback: Callable[[], object]) -> None:
        """Runs callbacks on the loop in FIFO order, with one wakeup for each batch."""
        self._callbacks.append(callback)
        if not self._is_wakeup_pending:
            self._is_wakeup_pending = True
            self._loop.call_soon_threadsafe(self._run_callbacks)

    def _run_callbacks(self) -> None:
        self._is_wakeup_pending = False
        for _ in range(len(self._callbacks)):
            self._loop.call_soon(self._callbacks.popleft())


_instance: LoopThread | None = None
_instance_lock = threading.RLock()


def get_loop_thread() -> LoopThread:
    global _instance
    with _instance_lock:
        _instance = _instance or LoopThread()
        return _instance


def _reset_after_fork() -> None:
    global _instance, _instance_lock
    _instance, _instance_lock = None, threading.RLock()


os.register_at_fork(after_in_child=_reset_after_fork)
