"""SIGTERM and SIGINT stop every worker that has `handle_signals` set."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_stop_callbacks: list[Callable[[], None]] = []
_previous_handlers: dict[signal.Signals, Any] = {}


def _stop_workers(*_: object) -> None:
    for stop in list(_stop_callbacks):
        stop()


@contextmanager
def stop_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Only the main thread may handle signals, so elsewhere this does nothing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _stop_callbacks.append(stop)
    if len(_stop_callbacks) == 1:
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            _previous_handlers[signal_number] = signal.signal(
                signal_number, _stop_workers
            )
    try:
        yield
    finally:
        _stop_callbacks.remove(stop)
        while _previous_handlers and not _stop_callbacks:
            signal.signal(*_previous_handlers.popitem())
