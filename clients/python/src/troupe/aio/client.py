"""Calls, transactions and subscriptions."""

import asyncio
import copy
import os
import ssl
from collections.abc import AsyncIterator, Generator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from types import EllipsisType, NoneType
from typing import Any

from troupe._core.address import Address, parse_url
from troupe._core.arguments import (
    check_callable,
    check_names,
    check_seconds,
    check_type,
)
from troupe._core.call import Argument, Call, make_future_callback
from troupe._core.command_validation import validate_command, validate_transaction
from troupe._core.connection import OnPush
from troupe._core.producer import Producer
from troupe._core.router import Router
from troupe._core.subscriptions import DEFAULT_BACKLOG
from troupe.aio.subscription import Subscription
from troupe.errors import CallCancelled, ConnectionFailed, ServerError

DEFAULT_CONNECT_TIMEOUT_SECONDS = 30.0


class Pending:
    """A call in flight. Await it for the reply."""

    def __init__(self, router: Router, command: str, args: Sequence[Any]) -> None:
        self._router = router
        self._future = router.loop.create_future()
        self._resolve_future = make_future_callback(self._future)
        is_idempotent = False if command == "EXEC" else None
        self._call = Call(command, args, self._handle_reply, is_idempotent)
        router.send(self._call)

    def cancel(self) -> None:
        """The call raises CallCancelled, or returns its reply if it has executed."""
        self._router.cancel(self._call)

    def __await__(self) -> Generator[Any, None, Any]:
        try:
            return (yield from self._future.__await__())
        except asyncio.CancelledError:
            self.cancel()
            raise

    def _handle_reply(self, error: Exception | None, result: Any) -> None:
        if isinstance(error, ServerError) and error.code == "ABORTED":
            error = CallCancelled(error.message)
        self._resolve_future(error, result)


class Client:
    """One connection for each shard, opened on demand and shared by all tasks.

    `url` defaults to TROUPE_URL, and then to troupe://127.0.0.1:6379. A call waits up
    to `connect_timeout` seconds for a connection, and then up to `call_timeout` seconds
    for the server to respond: by default the URL's call-timeout or 30, and with None or
    0 without limit. `on_push` gets the kind and the parameters of each push that is not
    a message, as from CLIENT TRACKING or MONITOR.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        connect_timeout: float = DEFAULT_CONNECT_TIMEOUT_SECONDS,
        call_timeout: float | None | EllipsisType = ...,
        tls: ssl.SSLContext | None = None,
        on_push: OnPush | None = None,
    ) -> None:
        check_type("url", url, str, NoneType)
        check_type("connect_timeout", connect_timeout, int, float)
        check_type("tls", tls, ssl.SSLContext, NoneType)
        if on_push is not None:
            check_callable("on_push", on_push)
        if not connect_timeout > 0:
            raise ValueError(f"connect_timeout must be positive, not {connect_timeout}")
        self._initial_address = parse_url(url, tls)
        if not isinstance(call_timeout, EllipsisType):
            seconds = 0 if call_timeout is None else call_timeout
            check_seconds("call_timeout", seconds, allow_infinity=True)
            self._initial_address = replace(self._initial_address, call_timeout=seconds)
        self._connect_timeout = connect_timeout
        self._on_push = on_push
        self._binding: tuple[Router, Producer] | None = None
        self._pid = 0
        self._is_closed = False

    async def call(self, command: str, *args: Argument) -> Any:
        """Runs any command. A subcommand is the first argument."""
        return await self.send(command, *args)

    def send(self, command: str, *args: Argument) -> Pending:
        """Starts a call. Calls run in the order in which they were started."""
        return Pending(self._router, validate_command(command, args), args)

    async def call_each(self, command: str, *args: Argument) -> dict[str, Any]:
        """Runs a command without keys on every shard, and returns the replies by shard
        name. The name of a standalone server is the empty string."""
        return await self._router.call_each(validate_command(command, args), *args)

    async def transaction(
        self, commands: Sequence[Sequence[Argument]]
    ) -> list[Any] | None:
        """Runs `commands` atomically. The reply of a command that fails is a
        ServerError. Returns None if a watched key has changed."""
        validated_commands = validate_transaction(commands)
        replies: list[Any] | None = await Pending(
            self._router, "EXEC", validated_commands
        )
        return replies

    @asynccontextmanager
    async def watch(self, *keys: str | bytes) -> AsyncIterator["Client"]:
        """Yields a client that watches `keys` on a dedicated connection, so that other
        tasks' transactions do not affect the WATCH."""
        check_names("keys", keys)
        async with self._clone() as watcher:
            await watcher.call("WATCH", *keys)
            yield watcher

    async def subscribe(
        self, *channels: str | bytes, backlog: int = DEFAULT_BACKLOG
    ) -> Subscription:
        """More than `backlog` unread messages end it with SubscriptionOverflow."""
        return await self._subscribe("", channels, backlog)

    async def psubscribe(
        self, *patterns: str | bytes, backlog: int = DEFAULT_BACKLOG
    ) -> Subscription:
        return await self._subscribe("P", patterns, backlog)

    async def ssubscribe(
        self, *channels: str | bytes, backlog: int = DEFAULT_BACKLOG
    ) -> Subscription:
        return await self._subscribe("S", channels, backlog)

    async def close(self) -> None:
        """Cancels blocking calls, and waits up to 5 seconds for the others."""
        router = self._router if self._binding and not self._is_closed else None
        self._is_closed = True
        if router:
            await router.close()

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _subscribe(
        self, prefix: str, names: Sequence[str | bytes], backlog: int
    ) -> Subscription:
        subscriptions = self._router.subscriptions
        subscription = Subscription(subscriptions, prefix, names, backlog)
        await subscriptions.add_listener(subscription._listener)
        return subscription

    def _clone(self) -> "Client":
        clone = copy.copy(self)
        clone._initial_address, clone._binding = self._current_address, None
        return clone

    @property
    def _current_address(self) -> Address:
        return (
            self._binding[0].state.address if self._binding else self._initial_address
        )

    @property
    def _router(self) -> Router:
        return self._bind_to_loop()[0]

    def _bind_to_loop(self) -> tuple[Router, Producer]:
        """Creates a new router after a fork, or if the previous event loop closed."""
        if self._is_closed:
            raise ConnectionFailed("the client is closed")
        if self._binding and self._pid == os.getpid():
            loop = self._binding[0].loop
            if loop is asyncio.get_running_loop():
                return self._binding
            if not loop.is_closed():
                raise RuntimeError("this client is in use on another event loop")
        router = Router(self._current_address, self._connect_timeout, self._on_push)
        self._binding, self._pid = (router, Producer(router)), os.getpid()
        return self._binding
