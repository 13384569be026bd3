"""The calls that wait for a connection, and the rules for resending them."""

import asyncio
import math
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

from troupe._core.call import Call, ignore_reply
from troupe._core.command_table import CommandTable
from troupe.errors import OutcomeUnknown, ServerError

_EXPIRY_INTERVAL_SECONDS = 0.1
_get_sequence_number = attrgetter("sequence_number")


class PendingCallQueue:
    """Preserves call order when a node rejects one call and executes a later one: the
    later call is resent if it is idempotent, and otherwise the rejected call fails."""

    def __init__(
        self,
        command_table: CommandTable,
        connect_timeout: float,
        make_timeout_error: Callable[[], Exception],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._command_table = command_table
        self._connect_timeout = connect_timeout
        self._make_timeout_error = make_timeout_error
        self._deadlines: dict[Call, float] = {}
        self._expiry_timer: asyncio.TimerHandle | None = None
        self._first_rejected_number = math.inf
        self._last_executed_number = 0

    def __iter__(self) -> Iterator[Call]:
        return iter(self._deadlines)

    def __len__(self) -> int:
        return len(self._deadlines)

    def __contains__(self, call: Call) -> bool:
        return call in self._deadlines

    def add(self, call: Call) -> None:
        self._deadlines[call] = self._loop.time() + self._connect_timeout
        self._schedule_expiry()

    def add_rejected(
        self, call: Call, error: ServerError, reset_deadline: bool
    ) -> None:
        """Without `reset_deadline`, the deadline from the first rejection applies."""
        self.add(call)
        if reset_deadline or not call.retry_deadline:
            call.retry_deadline = self._deadlines[call]
        self._deadlines[call] = call.retry_deadline
        # Order is not guaranteed after a blocking call, or between shards.
        is_unordered = self._command_table.is_blocking(call) or error.code == "MOVED"
        call.rejection_error = None if is_unordered else error
        self._first_rejected_number = min(
            self._first_rejected_number, call.sequence_number
        )

    def try_defer_reply(self, call: Call, error: Exception | None, result: Any) -> bool:
        """Returns True if `call` overtook a rejected call and is queued to be resent.
        Its reply is then used only if it cannot be resent."""
        is_in_order = call.sequence_number < self._first_rejected_number
        if is_in_order or call.on_reply is ignore_reply:
            return False
        if call.is_idempotent is None and self._command_table.is_idempotent(call):
            call.deferred_reply = error, result
            self.add(call)
            return True
        self._record_reply(call, error)
        return False

    def record_executed(self, call: Call) -> None:
        """Rejected calls that precede `call` fail instead of being resent."""
        self._last_executed_number = max(
            self._last_executed_number, call.sequence_number
        )

    def remove_unsent_calls(self) -> list[Call]:
        calls = [call for call in self if not call.send_count]
        for call in calls:
            del self._deadlines[call]
            call.rejection_error = None
        return sorted(calls, key=_get_sequence_number)

    def send_all(self, send: Callable[[Call], None]) -> None:
        """Empties the queue. Fails the calls that must not be resent."""
        calls = sorted(self, key=_get_sequence_number)
        self._deadlines, self._first_rejected_number = {}, math.inf
        is_idempotent = self._command_table.is_idempotent
        for call in calls:
            if call.deferred_reply and not is_idempotent(call):
                self._record_reply(call, call.deferred_reply[0])
        failures: list[tuple[Call, Exception]] = []
        for call in calls:
            is_overtaken = call.sequence_number < self._last_executed_number
            if call.send_count and not is_idempotent(call):
                failures.append((call, ConnectionError("the call is not idempotent")))
            elif call.rejection_error and is_overtaken:
                failures.append((call, call.rejection_error))
            else:
                call.rejection_error = call.deferred_reply = None
                send(call)
        for call, error in failures:
            self.fail_call(call, error)

    def fail_call(self, call: Call, error: Exception) -> None:
        """A call with a deferred reply gets that reply instead of `error`."""
        self._deadlines.pop(call, None)
        if call.deferred_reply:
            self._record_reply(call, call.deferred_reply[0])
            call.on_reply(*call.deferred_reply)
        elif call.send_count:
            message = f"the reply to {call.command} was lost: {error}"
            call.on_reply(OutcomeUnknown(message), None)
        else:
            call.on_reply(error, None)

    def fail_all(self, error: Exception) -> None:
        calls, self._deadlines = self._deadlines, {}
        for call in calls:
            self.fail_call(call, error)

    def _record_reply(self, call: Call, error: Exception | None) -> None:
        if not error and self._command_table.accesses_data(call):
            self.record_executed(call)

    def _schedule_expiry(self) -> None:
        if self._deadlines and not self._expiry_timer:
            self._expiry_timer = self._loop.call_later(
                _EXPIRY_INTERVAL_SECONDS, self._expire_calls
            )

    def _expire_calls(self) -> None:
        now, self._expiry_timer = self._loop.time(), None
        deadlines = self._deadlines.items()
        for call in [call for call, deadline in deadlines if deadline < now]:
            if call in self._deadlines:
                self.fail_call(call, self._make_timeout_error())
        self._schedule_expiry()
