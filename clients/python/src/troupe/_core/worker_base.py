"""The base class of the blocking and asyncio Workers."""

import asyncio
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

from troupe._core.address import Address
from troupe._core.arguments import check_callable, check_type
from troupe._core.job import Job
from troupe._core.runner import OnFinished, Runner
from troupe._core.signals import stop_on_signals
from troupe._core.worker_loop import WorkerLoop
from troupe._core.worker_settings import WorkerSettings


def check_handler(handler: Callable[..., object]) -> None:
    check_callable("handler", handler)
    if inspect.isgeneratorfunction(handler) or inspect.isasyncgenfunction(handler):
        raise TypeError("handler must not be a generator function")


class WorkerBase:
    def __init__(
        self,
        settings: WorkerSettings,
        create_runner: Callable[[OnFinished], Runner],
        handle_signals: bool,
    ) -> None:
        check_type("handle_signals", handle_signals, bool)
        self._settings = settings
        self._create_runner = create_runner
        self._handle_signals = handle_signals
        self._loops: tuple[asyncio.AbstractEventLoop, WorkerLoop] | None = None
        self._is_stopped = False

    @property
    def stuck_jobs(self) -> list[Job]:
        """The jobs whose handlers still run a second after their TIMEOUT. They occupy
        no slot. Thread-safe."""
        leases = self._loops[1].stuck_leases if self._loops else ()
        return [Job(lease) for lease in leases]

    def stop(self) -> None:
        """Stops taking jobs, and releases the running ones after `grace` seconds, or
        immediately on a second call. Thread-safe. The worker cannot be restarted."""
        self._is_stopped = True
        if self._loops:
            loop, worker_loop = self._loops
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(worker_loop.stop)

    def _make_signal_context(self) -> AbstractContextManager[None]:
        return stop_on_signals(self.stop) if self._handle_signals else nullcontext()

    async def _run_worker_loop(self, address: Address) -> None:
        if self._loops:
            raise RuntimeError("run() may be called only once for each Worker")
        worker_loop = WorkerLoop(address, self._settings, self._create_runner)
        self._loops = asyncio.get_running_loop(), worker_loop
        if self._is_stopped:
            worker_loop.stop()
        await worker_loop.run()
