"""Detects that a connection's node has lost leadership, even if idle or frozen."""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from troupe._core.call import Call
from troupe._core.client_state import ClientState
from troupe._core.connection import Connection
from troupe._core.handshake import CONNECT_ERRORS, open_connection
from troupe._core.leader_resolver import LeaderResolver
from troupe._core.topology import HelloReply
from troupe.errors import ServerError

_POLL_INTERVAL_SECONDS = 1
_PROBE_TIMEOUT_SECONDS = 2


class LeaderMonitor:
    """Polls the node with HELLO, and its peers while that HELLO has no reply."""

    def __init__(
        self,
        state: ClientState,
        resolver: LeaderResolver,
        connection: Connection,
        is_routing_pending: Callable[[], bool],
        start_draining: Callable[[str, bool], None],  # (reason, is_unresponsive)
    ) -> None:
        self._state = state
        self._resolver = resolver
        self._connection = connection
        self._is_routing_pending = is_routing_pending
        self._start_draining = start_draining
        self._is_hello_pending = False
        self._probe_counter = itertools.count()
        self._task = asyncio.create_task(self._poll_leader())

    def stop(self) -> None:
        self._task.cancel()

    async def _poll_leader(self) -> None:
        resolver, connection = self._resolver, self._connection
        while not resolver.hello_reply or resolver.hello_reply.is_group_member:
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
            if connection.close_error or connection.is_draining:
                return
            if not self._is_hello_pending:
                self._is_hello_pending = True
                connection.send(Call("HELLO", (), self._handle_hello_reply, False))
            else:
                await self._probe_peer()

    def _handle_hello_reply(self, error: Exception | None, reply: Any) -> None:
        self._is_hello_pending = False
        if error:
            return
        rejection_reason = self._resolver.process_hello(HelloReply(reply))
        if rejection_reason or self._is_routing_pending():
            self._start_draining(rejection_reason or "slots were assigned", False)

    async def _probe_peer(self) -> None:
        shard, last_reply = self._resolver.shard, self._resolver.hello_reply
        candidates = self._resolver.iterate_candidates()
        peers = [node for node in candidates if node != self._connection.node]
        if not peers or not last_reply:
            return
        peer = peers[next(self._probe_counter) % len(peers)]
        probe = Connection(peer, lambda *_: None)
        try:
            with suppress(*CONNECT_ERRORS):
                request = self._request_hello(probe)
                reply = await asyncio.wait_for(request, _PROBE_TIMEOUT_SECONDS)
                has_new_epoch = reply.get_epoch(shard) > last_reply.get_epoch(shard)
                if self._is_hello_pending and has_new_epoch:
                    self._state.topology.merge_reply(reply)
                    reason = "the node is unresponsive, and the shard has a new leader"
                    self._start_draining(reason, True)
        finally:
            probe.abort(ConnectionError("the probe has finished"))

    async def _request_hello(self, probe: Connection) -> HelloReply:
        [reply] = await open_connection(probe, self._state.address, ("HELLO",))
        if isinstance(reply, ServerError):
            raise reply
        return HelloReply(reply)
