"""The renewer process: renews a worker's leases while a handler holds its GIL or
blocks its event loop."""

import asyncio
import logging
import math
import os
import pickle
import signal
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgpack

from troupe._core import lease_table
from troupe._core.address import Address, create_tls_context
from troupe._core.call import Call, ignore_reply
from troupe._core.lease import MAX_RENEWAL_SECONDS, get_revocation_reason
from troupe._core.prefetch import MAX_PREFETCH_AGE_SECONDS
from troupe._core.router import Router

_SCAN_INTERVAL_SECONDS = 0.05
_IDLE_SCAN_INTERVAL_SECONDS = 1
_READ_INTERVAL_SECONDS = 0.005  # Avoids a context switch per JOB.TAKE.
_READ_BYTES = 1 << 20
# A worker marks a prefetched job as claimed and then checks that it is no older than
# MAX_PREFETCH_AGE_SECONDS, so a job that is unclaimed at this age can never start.
_RELEASE_AGE_SECONDS = MAX_PREFETCH_AGE_SECONDS + 1
_TIMEOUT_MARGIN_SECONDS = 0.1  # For the worker's own touch at a job's TIMEOUT.


def run_spawned_renewer(worker_pid: int, channel_fd: int, table_fd: int) -> None:
    """Reads the address from the channel, since it contains the password."""
    channel = socket.socket(fileno=channel_fd)
    channel.setblocking(True)
    with channel.makefile("rb") as stream:
        address: Address = pickle.load(stream)
    if address.tls_files is not None:
        address = replace(address, tls=create_tls_context(address.tls_files))
    run_renewer(address, worker_pid, channel, table_fd)


def run_renewer(
    address: Address, worker_pid: int, channel: socket.socket, table_fd: int
) -> None:
    """Returns when the worker has ended."""
    # Renewal must continue during the worker's grace period.
    for signal_number in signal.SIGINT, signal.SIGTERM:
        signal.signal(signal_number, signal.SIG_IGN)
    logging.disable()  # The worker reports the same connection errors.

    async def serve_worker() -> None:
        await _Renewer(address, worker_pid, channel, table_fd).run()

    asyncio.run(serve_worker())


def _is_process_stopped(pid: int) -> bool:
    try:
        state = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
    except OSError:
        command = ["ps", "-o", "state=", "-p", str(pid)]
        state = subprocess.run(command, capture_output=True).stdout
    return state.lstrip().startswith((b"T", b"t"))


class _Renewer:
    """The worker sends a row when it receives a job and whenever it has renewed the
    lease itself, so the renewer acts only on leases whose renewal is overdue."""

    def __init__(
        self, address: Address, worker_pid: int, channel: socket.socket, table_fd: int
    ) -> None:
        self._router = Router(address, connect_timeout=math.inf)
        self._worker_pid = worker_pid
        self._channel = channel
        self._table = lease_table.map_table(table_fd)
        # By table index. `RenewerProcess.send_rows` defines the fields.
        self._rows: dict[int, tuple[Any, ...]] = {}
        self._pending_keys: set[tuple[Any, ...]] = set()  # With a call in flight.
        self._has_rows = asyncio.Event()

    async def run(self) -> None:
        # Connects now, to discover the other nodes before a failover.
        self._router.send(Call("PING", (), ignore_reply, True))
        self._channel.setblocking(False)
        reader = asyncio.create_task(self._read_rows())
        # A forked child of the worker may keep the channel open.
        while not reader.done() and os.getppid() == self._worker_pid:
            self._scan_rows()
            if self._rows:
                await asyncio.sleep(_SCAN_INTERVAL_SECONDS)
            else:
                self._has_rows.clear()
                timer = self._router.loop.call_later(
                    _IDLE_SCAN_INTERVAL_SECONDS, self._has_rows.set
                )
                await self._has_rows.wait()
                timer.cancel()
        await self._router.close(0)

    async def _read_rows(self) -> None:
        loop, unpacker = self._router.loop, msgpack.Unpacker(use_list=False)
        try:
            await loop.sock_sendall(self._channel, b"R")  # Ready.
            while data := await loop.sock_recv(self._channel, _READ_BYTES):
                unpacker.feed(data)
                for rows in unpacker:
                    self._rows.update(rows)
                self._has_rows.set()
                await asyncio.sleep(_READ_INTERVAL_SECONDS)
        except ConnectionError:  # The worker was killed.
            pass
        finally:
            self._has_rows.set()

    def _scan_rows(self) -> None:
        now, calls = time.monotonic(), []
        for index, row in list(self._rows.items()):
            state = self._table[index]
            if state == lease_table.UNUSED:
                del self._rows[index]
                continue
            _, lease_seconds, _, timeout_at, received_at, renewed_at = row
            due_at = renewed_at + min(lease_seconds / 2, 1.5 * MAX_RENEWAL_SECONDS)
            if renewed_at < timeout_at:
                due_at = min(due_at, timeout_at + _TIMEOUT_MARGIN_SECONDS)
            if (
                state == lease_table.PREFETCHED
                and now > received_at + _RELEASE_AGE_SECONDS
            ):
                calls.append(("JOB.RELEASE", index, row))
            elif now >= due_at:
                calls.append(("JOB.TOUCH", index, row))
        if calls and not _is_process_stopped(self._worker_pid):
            for command, index, row in calls:
                if row[0] not in self._pending_keys:
                    self._pending_keys.add(row[0])
                    on_reply = partial(self._handle_reply, command, index, row, now)
                    self._router.send(Call(command, row[0], on_reply, True))

    def _handle_reply(
        self,
        command: str,
        index: int,
        row: tuple[Any, ...],
        sent_at: float,
        error: Exception | None,
        result: Any,
    ) -> None:
        """Forwards a timeout, which the worker could not tell from an expired lease
        after a stall. The worker detects other revocations by its own next touch."""
        key, lease_seconds, earliest_timeout_at, *_, renewed_at = row
        self._pending_keys.remove(key)
        earliest_expiry_at = renewed_at + lease_seconds
        reason = get_revocation_reason(error, earliest_timeout_at, earliest_expiry_at)
        if reason == "timeout":
            with suppress(OSError):  # The worker has ended, or the channel is full.
                self._channel.send(msgpack.packb(key))
        if self._rows.get(index) is not row:
            return
        if command == "JOB.RELEASE" or reason:
            del self._rows[index]
        else:
            self._rows[index] = (*row[:-1], sent_at)
