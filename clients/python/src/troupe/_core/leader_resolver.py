"""Connects to a session's node: the leader of its shard, or a standalone server."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Any

from troupe._core.address import Node
from troupe._core.call import execute_call
from troupe._core.client_state import ClientState
from troupe._core.connection import Connection, OnPush
from troupe._core.handshake import CONNECT_ERRORS, load_command_table, open_connection
from troupe._core.retry_policy import (
    TRANSIENT_CODES,
    get_backoff_seconds,
    get_error_code,
    is_permanent_error,
)
from troupe._core.topology import HelloReply
from troupe.errors import ServerError

_MAX_ATTEMPT_TIMEOUT_SECONDS = 10
_MIN_ATTEMPT_TIMEOUT_SECONDS = 2  # Limits the delay that one unresponsive node causes.
_MAX_BACKOFF_SECONDS = 2
_MAX_GROUP_BACKOFF_SECONDS = 0.5


class LeaderResolver:
    def __init__(
        self,
        state: ClientState,
        shard: str | None,
        on_push: OnPush,
        on_topology_update: Callable[[], None],  # Called during a handshake.
    ) -> None:
        self.shard = shard  # If None, set to the shard of the first node that replies.
        self.hello_reply: HelloReply | None = None  # The latest; None if HELLO failed.
        self.last_error = "no reply"
        self.failure_count = 0
        self._state = state
        self._on_push = on_push
        self._on_topology_update = on_topology_update

    @property
    def has_multiple_candidates(self) -> bool:
        state = self._state
        return len(state.address.nodes) > 1 or bool(state.topology.nodes_by_shard)

    def advance_backoff(self) -> float:
        """Counts a failure, and returns the seconds until the next attempt."""
        self.failure_count += 1
        is_group = self.has_multiple_candidates
        max_seconds = _MAX_GROUP_BACKOFF_SECONDS if is_group else _MAX_BACKOFF_SECONDS
        return get_backoff_seconds(self.failure_count - 1, max_seconds)

    def iterate_candidates(self) -> Iterator[Node]:
        """Yields each node once, and reads the topology again before each."""
        visited_nodes: set[Node] = set()
        while True:
            members = self._state.topology.nodes_by_shard.get(self.shard, [])
            nodes = (*members, *self._state.address.nodes)
            node = next((node for node in nodes if node not in visited_nodes), None)
            if node is None:
                return
            visited_nodes.add(node)
            yield node

    async def connect_to_leader(self) -> Connection | None:
        """Tries each candidate once. If all fail, raises the last permanent error, or
        returns None if there was none."""
        error_messages = []
        permanent_error: Exception | None = None
        for node in self.iterate_candidates():
            connection = Connection(node, self._on_push)
            is_connected = False
            try:
                handshake = self._perform_handshake(connection)
                await asyncio.wait_for(handshake, self._get_attempt_timeout())
                if connection.close_error:
                    raise connection.close_error
                is_connected = True
                return connection
            except CONNECT_ERRORS as error:
                prefix = f"{node}: " if self.has_multiple_candidates else ""
                error_messages.append(prefix + (str(error) or "no reply"))
                self.last_error = "; ".join(sorted(error_messages))
                if is_permanent_error(error):
                    permanent_error = error
            finally:
                if not is_connected:
                    connection.abort(ConnectionError("the handshake was aborted"))
        if permanent_error:
            raise permanent_error
        return None

    def process_hello(self, reply: HelloReply) -> str | None:
        """Updates the topology. Returns the reason if the node must not get calls."""
        self.hello_reply = reply
        if not reply.is_group_member:
            if self.shard:
                return f"the node is not a member of shard {self.shard}"
            is_usable = reply.is_leader or not self.has_multiple_candidates
            return None if is_usable else "the node is a replica"
        self.shard = self.shard or reply.shard
        if self.shard and self.shard not in reply.shards:
            return f"the node does not list shard {self.shard}"
        self._state.topology.merge_reply(reply)
        if not self.shard:
            return "the node is not a member of any shard"
        if reply.shard != self.shard:
            return f"the node is not a member of shard {self.shard}"
        return None if reply.is_leader else "the node is not the leader"

    def _get_attempt_timeout(self) -> float:
        if not self.has_multiple_candidates:
            return _MAX_ATTEMPT_TIMEOUT_SECONDS
        seconds = _MIN_ATTEMPT_TIMEOUT_SECONDS + self.failure_count / 2
        return min(seconds, _MAX_ATTEMPT_TIMEOUT_SECONDS)

    async def _perform_handshake(self, connection: Connection) -> None:
        address = self._state.address
        probe = "PING" if address.is_direct else "HELLO"
        properties, probe_reply = await open_connection(
            connection, address, ("COMMAND", "PROPERTIES"), (probe,)
        )
        load_command_table(self._state.command_table, properties)
        self.hello_reply = None
        if address.is_direct:
            self._check_ping_reply(probe_reply)
            return
        self._check_hello_reply(probe_reply)
        # Not pipelined, since a node that is out of service delays its reply to PING.
        try:
            await execute_call(connection.send, "PING")
        except ServerError as error:
            self._check_ping_reply(error)

    def _check_hello_reply(self, reply: Any) -> None:
        if not isinstance(reply, ServerError):
            rejection_reason = self.process_hello(HelloReply(reply))
            self._on_topology_update()
            if rejection_reason:
                raise ConnectionError(rejection_reason)
        elif reply.code in TRANSIENT_CODES:
            raise reply

    def _check_ping_reply(self, reply: Any) -> None:
        """Ignores errors such as NOAUTH, which the application's calls then get."""
        code = get_error_code(reply)
        is_down = self.has_multiple_candidates and code in ("CLUSTERDOWN", "MASTERDOWN")
        if is_down or code == "LOADING":
            raise reply
