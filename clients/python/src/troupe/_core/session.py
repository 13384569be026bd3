"""The calls to one server or shard, across reconnects and leader changes."""

import asyncio
import itertools
from dataclasses import replace
from typing import Any, Protocol

from troupe._core.call import Call, execute_call, ignore_reply
from troupe._core.call_timer import CallTimer
from troupe._core.client_state import ClientState
from troupe._core.connection import Connection
from troupe._core.handshake import CONNECT_ERRORS, load_command_table
from troupe._core.leader_monitor import LeaderMonitor
from troupe._core.leader_resolver import LeaderResolver
from troupe._core.log import log
from troupe._core.pending_call_queue import PendingCallQueue
from troupe._core.retry_policy import MAX_SEND_COUNT, get_rejection_cause
from troupe._core.subscriptions import SubscriptionKey, SubscriptionRegistry
from troupe._core.watch_state import WATCH_COMMANDS, WatchState
from troupe.errors import CallCancelled, ConnectionFailed, ServerError

_RESTORED_COMMANDS = {"AUTH", "SELECT"}  # The handshake repeats these.
_DRAIN_TIMEOUT_SECONDS = 10
_UNRESPONSIVE_DRAIN_TIMEOUT_SECONDS = 1
# A connection that is drained at a lower age counts as a failed connection attempt.
_MIN_STABLE_SECONDS = 5


class SessionRouter(Protocol):
    """The operations that involve more than one session."""

    subscriptions: SubscriptionRegistry

    def is_routing_pending(self) -> bool:
        """Whether a slot map is known and calls are not yet routed by it."""

    def start_routing_if_pending(self) -> None:
        """Also reroutes the calls that have not been sent."""

    def redirect_call(self, call: Call, slot: int, source: "Session") -> bool:
        """Follows a MOVED. Returns False if no other session serves `slot`."""

    def get_subscription_keys(self, session: "Session") -> list[SubscriptionKey]:
        """Returns the subscriptions that belong on the connection of `session`."""


class Session:
    """Invariant: an unfinished call is in `_connection.calls` or in `_pending_calls`,
    which is empty while there is a connection that is not draining."""

    def __init__(
        self, state: ClientState, router: SessionRouter, shard: str | None
    ) -> None:
        self.watch_state = WatchState()
        self._state = state
        self._router = router
        self._loop = asyncio.get_running_loop()
        self._command_table = state.command_table
        self._resolver = LeaderResolver(
            state,
            shard,
            router.subscriptions.dispatch_push,
            router.start_routing_if_pending,
        )
        self._pending_calls = PendingCallQueue(
            state.command_table, state.connect_timeout, self._make_connect_error
        )
        self._sequence_numbers = itertools.count(1)
        self._connection: Connection | None = None
        self._connected_at = 0.0
        self._connect_task: asyncio.Task[None] | None = None
        self._leader_monitor: LeaderMonitor | None = None

    @property
    def shard(self) -> str | None:
        return self._resolver.shard

    @property
    def is_busy(self) -> bool:
        calls = self._list_unfinished_calls()
        return any(call.on_reply is not ignore_reply for call in calls)

    def send(self, call: Call) -> None:
        call.sequence_number = next(self._sequence_numbers)
        if call.command in _RESTORED_COMMANDS:
            self._update_address_on_success(call)
        connection = self._connection
        if connection and not connection.is_draining:
            if call.command in WATCH_COMMANDS:
                self.watch_state.send(call, connection)
            else:  # The fast path.
                connection.send(call)
        elif self._state.is_closed:
            call.on_reply(ConnectionFailed("the client is closed"), None)
        else:
            self._pending_calls.add(call)
            self._schedule_connect(0)

    def cancel(self, call: Call) -> None:
        if call in self._pending_calls:
            self._pending_calls.fail_call(call, CallCancelled("the call was cancelled"))
        elif self._connection and self._connection.calls.get(call.id) is call:
            if not call.is_cancelling:
                call.is_cancelling = True
                self._connection.send(Call("CANCEL", (call.id,), ignore_reply, False))

    def remove_unsent_calls(self) -> list[Call]:
        return self._pending_calls.remove_unsent_calls()

    async def drain_calls(self) -> None:
        """Waits until the earlier calls have started, and cancels those that block."""
        await execute_call(self.send, "PING")
        for call in self._list_unfinished_calls():
            if call.command not in ("CANCEL", "JOB.ADD"):
                self.cancel(call)

    def abort(self) -> None:
        error = ConnectionFailed("the client is closed")
        if self._connect_task:
            self._connect_task.cancel()
        if self._connection:
            self._connection.abort(error)
        self._pending_calls.fail_all(error)

    def _list_unfinished_calls(self) -> list[Call]:
        sent_calls = self._connection.calls.values() if self._connection else ()
        return [*sent_calls, *self._pending_calls]

    def _update_address_on_success(self, call: Call) -> None:
        on_reply, state = call.on_reply, self._state
        earlier_calls = self._list_unfinished_calls()

        def update_address(error: Exception | None, result: Any) -> None:
            if not error:
                # A retry would run as another user or in another database.
                for earlier_call in earlier_calls:
                    earlier_call.is_idempotent = False
                self._pending_calls.record_executed(call)
                if call.command == "AUTH":
                    state.address = replace(state.address, credentials=(*call.args,))
                    if self._connection and not self._command_table.is_loaded:
                        self._request_command_table(self._connection)
                else:
                    state.address = replace(state.address, database=int(call.args[0]))
            on_reply(error, result)

        call.on_reply = update_address

    def _request_command_table(self, connection: Connection) -> None:
        """Needed after AUTH on a connection whose handshake got NOAUTH."""

        def handle_reply(error: Exception | None, result: Any) -> None:
            if connection.close_error:
                return
            try:
                load_command_table(self._command_table, error or result)
            except CONNECT_ERRORS as load_error:
                connection.abort(load_error)

        connection.send(Call("COMMAND", ("PROPERTIES",), handle_reply, False))

    def _make_connect_error(self) -> ConnectionFailed:
        target = f"shard {self.shard}" if self.shard else self._state.address
        reason = self._resolver.last_error
        return ConnectionFailed(f"cannot connect to {target}: {reason}")

    def _handle_reply(self, call: Call, error: ServerError | None, result: Any) -> None:
        """Gets error replies, and all replies while the connection is draining."""
        connection = self._connection
        assert connection
        if error and self._should_retry(result):
            self._retry_rejected_call(call, error)
        elif connection.is_draining and self._is_aborted_by_drain(call, error):
            call.send_count -= 1
            self._pending_calls.add(call)
        else:
            result = None if error else result
            defer_reply = self._pending_calls.try_defer_reply
            if not (connection.is_draining and defer_reply(call, error, result)):
                call.on_reply(error, result)
        if connection.is_draining and not connection.calls:
            connection.abort(ConnectionError(self._resolver.last_error))

    def _is_aborted_by_drain(self, call: Call, error: ServerError | None) -> bool:
        if not error or error.code != "ABORTED" or call.is_cancelling:
            return False
        return self._command_table.is_blocking(call)

    def _should_retry(self, error_result: Any) -> bool:
        cause, resolver = get_rejection_cause(error_result), self._resolver
        is_standalone = resolver.hello_reply and not resolver.has_multiple_candidates
        if self._state.address.is_direct or is_standalone:
            return cause == "LOADING"
        return cause is not None

    def _retry_rejected_call(self, call: Call, error: ServerError) -> None:
        call.send_count -= 1
        if call.is_cancelling:
            self._pending_calls.fail_call(call, CallCancelled("the call was cancelled"))
            return
        if error.code == "MOVED":
            if self._router.redirect_call(call, int(error.message.split()[0]), self):
                return
        self.watch_state.record_rejection(call)
        self._pending_calls.add_rejected(call, error, reset_deadline=self._is_stable())
        self._start_draining(str(error))

    def _is_stable(self) -> bool:
        return self._loop.time() - self._connected_at >= _MIN_STABLE_SECONDS

    def _start_draining(self, reason: str, is_unresponsive: bool = False) -> None:
        """Stops sending on the connection, and closes it after the last reply."""
        connection = self._connection
        if not connection or connection.is_draining:
            return
        connection.is_draining = True
        self._resolver.last_error = reason
        is_blocking = self._command_table.is_blocking
        for call in list(filter(is_blocking, connection.calls.values())):
            connection.send(Call("CANCEL", (call.id,), ignore_reply, False))
        if not connection.calls:
            timeout = 0
        elif is_unresponsive:
            timeout = _UNRESPONSIVE_DRAIN_TIMEOUT_SECONDS
        else:
            timeout = _DRAIN_TIMEOUT_SECONDS
        self._loop.call_later(timeout, connection.abort, ConnectionError(reason))

    def _handle_close(self, error: Exception, calls: list[Call]) -> None:
        if self._is_stable() or not (self._connection and self._connection.is_draining):
            self._resolver.failure_count = 0
        if self._leader_monitor:
            self._leader_monitor.stop()
        self._connection = None
        self._resolver.last_error = str(error)
        self.watch_state.record_disconnect()
        failed_calls = []
        for call in calls:
            can_retry = not call.is_cancelling and call.send_count < MAX_SEND_COUNT
            if can_retry and self._command_table.is_idempotent(call):
                self._pending_calls.add(call)
            else:
                failed_calls.append(call)
        self._schedule_connect(self._resolver.advance_backoff())
        for call in failed_calls:
            self._pending_calls.fail_call(call, error)

    def _schedule_connect(self, delay_seconds: float) -> None:
        if not (self._connection or self._connect_task or self._state.is_closed):
            self._connect_task = self._loop.create_task(self._connect(delay_seconds))

    async def _connect(self, delay_seconds: float) -> None:
        await asyncio.sleep(delay_seconds)
        resolver, reported_error = self._resolver, None
        while self._needs_connection():
            try:
                if connection := await resolver.connect_to_leader():
                    self._attach_connection(connection)
                    return
            except CONNECT_ERRORS as error:
                if self._pending_calls:
                    reported_error = resolver.last_error
                    is_reply = isinstance(error, ServerError)
                    self._pending_calls.fail_all(
                        error if is_reply else self._make_connect_error()
                    )
            if resolver.last_error != reported_error:
                reported_error = resolver.last_error
                log.warning("%s; retrying", self._make_connect_error())
            await asyncio.sleep(resolver.advance_backoff())
        self._connect_task = None

    def _needs_connection(self) -> bool:
        if self._state.is_closed:
            return False
        return bool(self._pending_calls or self._router.get_subscription_keys(self))

    def _attach_connection(self, connection: Connection) -> None:
        state, router = self._state, self._router
        if state.is_closed:  # asyncio.wait_for can suppress a late cancellation.
            connection.abort(ConnectionFailed("the client is closed"))
            return
        connection.on_close = self._handle_close
        connection.on_slow_path_reply = self._handle_reply
        self._connection, self._connect_task = connection, None
        self._connected_at = self._loop.time()
        if state.address.call_timeout:
            CallTimer(connection, self._command_table, state.address.call_timeout)
        if not state.address.is_direct:
            self._leader_monitor = LeaderMonitor(
                state,
                self._resolver,
                connection,
                router.is_routing_pending,
                self._start_draining,
            )
        router.subscriptions.resubscribe(router.get_subscription_keys(self))
        self._pending_calls.send_all(
            lambda call: self.watch_state.send(call, connection)
        )
