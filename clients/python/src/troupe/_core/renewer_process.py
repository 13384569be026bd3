"""Supervises the renewer process, and sends it the worker's leases."""

import asyncio
import gc
import os
import pickle
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgpack

from troupe._core import lease_table
from troupe._core.address import Address
from troupe._core.lease import Interruption, Lease
from troupe._core.log import log
from troupe._core.renewer import run_renewer

_SEND_TIMEOUT_SECONDS = 5
_START_TIMEOUT_SECONDS = 30
_MAX_RESTART_SECONDS = 60
_READ_BYTES = 64 << 10
_BOOTSTRAP_CODE = """\
import sys
sys.path[:] = sys.argv[4:]
from troupe._core.renewer import run_spawned_renewer
run_spawned_renewer(*map(int, sys.argv[1:4]))
"""


class RenewerProcess:
    """While there is no process, the worker's event loop alone renews the leases."""

    def __init__(
        self,
        address: Address,
        leases: Collection[Lease],
        on_revoked: Callable[[Lease, Interruption], None],
    ) -> None:
        self._address = address
        self._on_revoked = on_revoked
        self._leases = leases  # A live view, which a new process receives.
        self._table_fd = lease_table.create_table_file()
        self.table = lease_table.map_table(self._table_fd)
        self._free_indexes: list[int] = []
        self._index_count = 0
        self._channel: socket.socket | None = None  # Set while the process is ready.
        self._process: subprocess.Popen[bytes] | None = None
        self._forked_pid = 0
        self._has_started = asyncio.Event()
        self._supervisor: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Returns once the first process is ready or has failed."""
        self._supervisor = asyncio.create_task(self._supervise_process())
        await self._has_started.wait()

    async def close(self) -> None:
        if self._supervisor:
            self._supervisor.cancel()
            await asyncio.wait([self._supervisor])
        os.close(self._table_fd)

    def add_leases(self, batch: Collection[Lease]) -> None:
        """Must precede the start of their handlers."""
        for lease in batch:
            if self._free_indexes:
                lease.table_index = self._free_indexes.pop()
            else:
                lease.table_index = self._index_count
                self._index_count += 1
            self.table[lease.table_index] = (
                lease_table.PREFETCHED if lease.is_prefetched else lease_table.CLAIMED
            )
        self.send_rows(batch)

    def remove_lease(self, lease: Lease) -> None:
        self.table[lease.table_index] = lease_table.UNUSED
        self._free_indexes.append(lease.table_index)

    def send_rows(self, batch: Collection[Lease]) -> None:
        """Blocks instead of buffering, since a handler may stall the loop next."""
        if not self._channel or not batch:
            return
        rows = [
            (
                lease.table_index,
                (
                    lease.key,
                    lease.lease_seconds,
                    lease.earliest_timeout_at,
                    lease.timeout_at,
                    lease.received_at,
                    lease.renewed_at,
                ),
            )
            for lease in batch
        ]
        try:
            self._channel.sendall(msgpack.packb(rows))
        except OSError:
            with suppress(OSError):  # Wakes the supervisor.
                self._channel.shutdown(socket.SHUT_RDWR)
            self._channel = None

    async def _supervise_process(self) -> None:
        restart_seconds = 0.5
        while True:
            try:
                await self._run_process()
                reason, restart_seconds = "the process exited", 0.5
            except OSError as error:
                reason = str(error)
                restart_seconds = min(2 * restart_seconds, _MAX_RESTART_SECONDS)
            finally:
                self._channel = None
                self._kill_process()
                self._has_started.set()
            log.warning(
                "restarting the lease renewer process in %g s: %s",
                restart_seconds,
                reason,
            )
            await asyncio.sleep(restart_seconds)

    async def _run_process(self) -> None:
        """Returns when a process that was ready has exited."""
        loop = asyncio.get_running_loop()
        channel, child_channel = socket.socketpair()
        with channel, channel.dup() as read_channel:
            channel.settimeout(_SEND_TIMEOUT_SECONDS)
            read_channel.setblocking(False)
            with child_channel:
                self._create_process(channel, child_channel)
            timer = loop.call_later(_START_TIMEOUT_SECONDS, self._kill_process)
            try:
                if not await loop.sock_recv(read_channel, 1):
                    raise ChildProcessError("the process exited before it was ready")
            finally:
                timer.cancel()
            self._channel = channel
            self.send_rows(self._leases)
            self._has_started.set()
            with suppress(ConnectionError):
                await self._read_timeouts(read_channel)

    async def _read_timeouts(self, channel: socket.socket) -> None:
        """The process sends the key of each lease whose JOB.TOUCH hit the TIMEOUT."""
        loop, unpacker = asyncio.get_running_loop(), msgpack.Unpacker(use_list=False)
        while data := await loop.sock_recv(channel, _READ_BYTES):
            unpacker.feed(data)
            keys = set(unpacker)
            for lease in [lease for lease in self._leases if lease.key in keys]:
                self._on_revoked(lease, "timeout")

    def _create_process(self, channel: socket.socket, child: socket.socket) -> None:
        """Forks only if a new interpreter cannot work: an SSLContext cannot be
        serialised, and an embedded or frozen Python has no interpreter to run."""
        address = self._address
        has_interpreter = not getattr(sys, "frozen", False) and Path(
            sys.executable or ""
        ).name.lower().startswith(("python", "pypy"))
        if not has_interpreter or (address.tls and address.tls_files is None):
            self._fork_process(child)
            return
        descriptors = child.fileno(), self._table_fd
        import_path = [*sys.path, Path(__file__).parents[2]]
        arguments = map(str, [os.getpid(), *descriptors, *import_path])
        self._process = subprocess.Popen(
            [sys.executable, "-S", "-c", _BOOTSTRAP_CODE, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=descriptors,
            start_new_session=True,
        )
        channel.sendall(pickle.dumps(replace(address, tls=None)))

    def _fork_process(self, channel: socket.socket) -> None:
        worker_pid = os.getpid()
        self._forked_pid = os.fork()
        if self._forked_pid:
            return
        try:
            gc.freeze()  # No finalizer may close a descriptor number that is reused.
            signal.set_wakeup_fd(-1)
            os.setsid()
            first_fd = 0
            for kept_fd in sorted([2, channel.fileno(), self._table_fd]):
                os.closerange(first_fd, kept_fd)
                first_fd = kept_fd + 1
            os.closerange(first_fd, os.sysconf("SC_OPEN_MAX"))
            run_renewer(self._address, worker_pid, channel, self._table_fd)
        except BaseException:
            os.write(2, traceback.format_exc().encode(errors="backslashreplace"))
        finally:
            os._exit(0)

    def _kill_process(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
        elif self._forked_pid:
            with suppress(ChildProcessError):  # The application has reaped it.
                if os.waitpid(self._forked_pid, os.WNOHANG)[0] == 0:
                    os.kill(self._forked_pid, signal.SIGKILL)
                    os.waitpid(self._forked_pid, 0)
        self._process, self._forked_pid = None, 0
