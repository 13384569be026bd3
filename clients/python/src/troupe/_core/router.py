"""Routes each call to a session. There is one session for each shard in use."""

import asyncio
from contextlib import suppress
from typing import Any

from troupe._core.address import Address
from troupe._core.call import Argument, Call, execute_call, ignore_reply
from troupe._core.client_state import ClientState
from troupe._core.connection import OnPush
from troupe._core.session import Session
from troupe._core.slots import get_key_slot
from troupe._core.subscriptions import SubscriptionKey, SubscriptionRegistry
from troupe.errors import ServerError, TroupeError

CLOSE_TIMEOUT_SECONDS = 5


def _make_cross_shard_error() -> ServerError:
    return ServerError("CROSSSLOT", "the watched keys and this call are on two shards")


class Router:
    """The home session gets the calls without keys, and all calls until a slot map is
    known. Implements `SessionRouter`."""

    def __init__(
        self, address: Address, connect_timeout: float, on_push: OnPush | None = None
    ) -> None:
        self.state = ClientState(address, connect_timeout)
        self.loop = asyncio.get_running_loop()
        self.subscriptions = SubscriptionRegistry(self.send, on_push)
        self._topology = self.state.topology
        self._home_session = Session(self.state, self, address.shard)
        self._other_sessions: dict[str, Session] = {}
        self._watch_session: Session | None = None
        self._is_routing = False

    @property
    def is_closed(self) -> bool:
        return self.state.is_closed

    def send(self, call: Call) -> None:
        if not self._is_routing:
            self._home_session.send(call)
            return
        key = self.state.command_table.find_first_key(call.command, call.args)
        if key is not None:
            session = self._get_slot_session(get_key_slot(key))
        elif error := self._check_keyless_call(call):
            call.on_reply(error, None)
            return
        else:
            session = self._home_session
        if call.command == "WATCH":
            if self._watch_session not in (None, session):
                call.on_reply(_make_cross_shard_error(), None)
                return
            self._watch_session = session
        elif call.command in ("EXEC", "UNWATCH"):
            session, self._watch_session = self._watch_session or session, None
        elif call.command == "AUTH":
            for other_session in self._get_sessions_by_shard().values():
                if other_session is not session:
                    other_session.send(Call("AUTH", call.args, ignore_reply, True))
        session.send(call)

    def cancel(self, call: Call) -> None:
        """`call` still completes exactly once, with its reply if that arrives first."""
        for session in self._list_sessions():
            session.cancel(call)

    async def call_each(self, command: str, *args: Argument) -> dict[str, Any]:
        with suppress(ServerError):
            await execute_call(self.send, "PING")  # The handshake loads the topology.
        sessions = self._get_sessions_by_shard()
        calls = [
            execute_call(session.send, command, *args) for session in sessions.values()
        ]
        return dict(zip(sessions, await asyncio.gather(*calls)))

    async def close(self, timeout_seconds: float = CLOSE_TIMEOUT_SECONDS) -> None:
        """Cancels blocking calls, and waits up to `timeout_seconds` for the others."""
        try:
            with suppress(TroupeError, asyncio.TimeoutError):
                await asyncio.wait_for(self._drain_sessions(), timeout_seconds)
        finally:
            self.state.is_closed = True
            self.subscriptions.remove_all_listeners()
            for session in self._list_sessions():
                session.abort()

    def is_routing_pending(self) -> bool:
        has_slot_map = self._topology.shards_by_slot and self._home_session.shard
        return bool(has_slot_map) and not self._is_routing

    def start_routing_if_pending(self) -> None:
        if not self.is_routing_pending():
            return
        self._is_routing = True
        home_session = self._home_session
        if home_session.watch_state.is_active:
            self._watch_session = home_session
        for call in home_session.remove_unsent_calls():
            self.send(call)

    def redirect_call(self, call: Call, slot: int, source: Session) -> bool:
        if not self._is_routing or not self._topology.shards_by_slot[slot]:
            return False
        target = self._get_slot_session(slot)
        if target is source:
            return False
        if call.is_watched:
            call.on_reply(_make_cross_shard_error(), None)
        else:
            target.send(call)
        return True

    def get_subscription_keys(self, session: Session) -> list[SubscriptionKey]:
        def get_session(prefix: str, name: bytes) -> Session:
            if self._is_routing and prefix == "S":
                return self._get_slot_session(get_key_slot(name))
            return self._home_session

        return [key for key in self.subscriptions if get_session(*key) is session]

    def _check_keyless_call(self, call: Call) -> ValueError | None:
        name = self.state.command_table.find_shard_scoped_command(call)
        if not name or self.state.address.shard or len(self._list_shards()) < 2:
            return None
        return ValueError(
            f"{name} has no key, so it would reach only one of several shards: "
            "use call_each(), or choose a shard with ?shard=NAME in the URL"
        )

    def _list_shards(self) -> list[str]:
        return sorted(filter(None, set(self._topology.shards_by_slot)))

    def _get_slot_session(self, slot: int) -> Session:
        return self._get_or_create_session(self._topology.shards_by_slot[slot])

    def _get_or_create_session(self, shard: str | None) -> Session:
        if not shard or shard == self._home_session.shard:
            return self._home_session
        if shard not in self._other_sessions:
            self._other_sessions[shard] = Session(self.state, self, shard)
        return self._other_sessions[shard]

    def _get_sessions_by_shard(self) -> dict[str, Session]:
        if not self._is_routing:
            return {self._home_session.shard or "": self._home_session}
        return {name: self._get_or_create_session(name) for name in self._list_shards()}

    def _list_sessions(self) -> list[Session]:
        return [self._home_session, *self._other_sessions.values()]

    async def _drain_sessions(self) -> None:
        while sessions := [item for item in self._list_sessions() if item.is_busy]:
            await asyncio.gather(*(session.drain_calls() for session in sessions))
