"""Enforces the call timeout on one connection."""

import asyncio
from dataclasses import dataclass

from troupe._core.call import Call, ignore_reply
from troupe._core.command_table import CommandTable
from troupe._core.connection import Connection
from troupe.errors import CallTimedOut

_MAX_TICK_SECONDS = 1


@dataclass(slots=True)
class _CallState:
    end_offset: int  # The request ends at or before this offset of the output.
    idle_seconds: float = 0


class CallTimer:
    """Counts ticks instead of reading the clock, so an event loop stall adds only one
    tick to a call's idle time, and a call that completes within a tick has no overhead.

    The idle time resets while the request is being uploaded, while a large reply is
    being downloaded, and when an earlier call of the pipeline completes.
    """

    def __init__(
        self,
        connection: Connection,
        command_table: CommandTable,
        timeout_seconds: float,
    ) -> None:
        self._connection = connection
        self._is_exempt = command_table.is_exempt_from_timeout
        self._timeout_seconds = timeout_seconds
        self._tick_seconds = min(timeout_seconds / 10, _MAX_TICK_SECONDS)
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._states: dict[Call, _CallState] = {}  # In the order sent.
        self._written_bytes = self._partial_read_count = 0  # At the last tick.
        self._ping: Call | None = None
        self._seconds_since_ping = 0.0
        connection.on_flush = self._schedule_tick

    def _schedule_tick(self) -> None:
        if not self._timer and self._connection.calls:
            self._timer = self._loop.call_later(self._tick_seconds, self._run_tick)

    def _run_tick(self) -> None:
        self._timer = None
        self._update_states()
        expired_calls = [
            call
            for call, state in self._states.items()
            if state.idle_seconds >= self._timeout_seconds and not self._is_exempt(call)
        ]
        if expired_calls:
            self._expire_calls(expired_calls)
            return
        if any(map(self._is_exempt, self._states)):
            self._send_ping_if_due()
        self._schedule_tick()

    def _update_states(self) -> None:
        connection = self._connection
        calls_in_flight = dict.fromkeys(connection.calls.values())
        has_progress = connection.partial_read_count > self._partial_read_count
        has_written = connection.written_bytes > self._written_bytes
        for call, state in self._states.items():
            if call not in calls_in_flight:
                has_progress = True
            elif has_progress or (
                has_written and self._written_bytes < state.end_offset
            ):
                state.idle_seconds = 0
            else:
                state.idle_seconds += self._tick_seconds
        self._states = {
            call: self._states.get(call) or _CallState(connection.queued_bytes)
            for call in calls_in_flight
        }
        self._written_bytes = connection.written_bytes
        self._partial_read_count = connection.partial_read_count

    def _send_ping_if_due(self) -> None:
        """The PING detects a frozen server for calls that have no timeout."""
        self._seconds_since_ping += self._tick_seconds
        is_due = self._seconds_since_ping >= self._timeout_seconds / 3
        if is_due and self._ping not in self._states:
            self._seconds_since_ping = 0
            self._ping = Call("PING", (), ignore_reply, False)
            self._connection.send(self._ping)

    def _expire_calls(self, expired_calls: list[Call]) -> None:
        timeout = f"the call timeout of {self._timeout_seconds * 1000:g} ms"
        for call in expired_calls:
            del self._connection.calls[call.id]
        self._states = {}
        self._connection.abort(
            ConnectionError(f"{expired_calls[0].command} exceeded {timeout}")
        )
        for call in expired_calls:
            call.on_reply(
                CallTimedOut(f"no reply to {call.command} within {timeout}"), None
            )
