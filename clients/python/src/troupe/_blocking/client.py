"""Calls, transactions and subscriptions."""

import os
import queue
import ssl
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import EllipsisType
from typing import Any

from troupe._blocking.loop_thread import get_loop_thread
from troupe._blocking.pending import Pending, run_blocking
from troupe._core.arguments import check_names, check_seconds
from troupe._core.call import Argument
from troupe._core.command_validation import validate_command
from troupe._core.connection import OnPush
from troupe._core.subscriptions import DEFAULT_BACKLOG, Listener, Message, QueueItem
from troupe.aio.client import Client as AioClient
from troupe.aio.client import Pending as AioPending
from troupe.aio.client import DEFAULT_CONNECT_TIMEOUT_SECONDS


class Client:
    """One connection for each shard, opened on demand and shared by all threads.
    A forked child opens its own. The arguments are those of `troupe.aio.Client`."""

    def __init__(
        self,
        url: str | None = None,
        *,
        connect_timeout: float = DEFAULT_CONNECT_TIMEOUT_SECONDS,
        call_timeout: float | None | EllipsisType = ...,
        tls: ssl.SSLContext | None = None,
        on_push: OnPush | None = None,
    ) -> None:
        self._aio = AioClient(
            url,
            connect_timeout=connect_timeout,
            call_timeout=call_timeout,
            tls=tls,
            on_push=on_push,
        )

    def call(self, command: str, *args: Argument) -> Any:
        """Runs any command. A subcommand is the first argument."""
        return run_blocking(lambda: self._aio.send(command, *args))

    def send(self, command: str, *args: Argument) -> Pending[Any]:
        """Starts a call. Calls run in the order in which they were started."""
        name = validate_command(command, args)
        return Pending(lambda: AioPending(self._aio._router, name, args))

    def call_each(self, command: str, *args: Argument) -> dict[str, Any]:
        """Runs a command without keys on every shard, and returns the replies by shard
        name. The name of a standalone server is the empty string."""
        return run_blocking(lambda: self._aio.call_each(command, *args))

    def transaction(self, commands: Sequence[Sequence[Argument]]) -> list[Any] | None:
        """Runs `commands` atomically. The reply of a command that fails is a
        ServerError. Returns None if a watched key has changed."""
        return run_blocking(lambda: self._aio.transaction(commands))

    @contextmanager
    def watch(self, *keys: str | bytes) -> Iterator["Client"]:
        """Yields a client that watches `keys` on a dedicated connection, so that other
        threads' transactions do not affect the WATCH."""
        check_names("keys", keys)
        watcher = Client.__new__(Client)
        watcher._aio = self._aio._clone()
        with watcher:
            watcher.call("WATCH", *keys)
            yield watcher

    def subscribe(
        self, *channels: str | bytes, backlog: int = DEFAULT_BACKLOG
    ) -> "Subscription":
        """More than `backlog` unread messages end it with SubscriptionOverflow."""
        return Subscription(self, "", channels, backlog)

    def psubscribe(
        self, *patterns: str | bytes, backlog: int = DEFAULT_BACKLOG
    ) -> "Subscription":
        return Subscription(self, "P", patterns, backlog)

    def ssubscribe(
        self, *channels: str | bytes, backlog: int = DEFAULT_BACKLOG
    ) -> "Subscription":
        return Subscription(self, "S", channels, backlog)

    def close(self) -> None:
        """Cancels blocking calls, and waits up to 5 seconds for the others."""
        run_blocking(self._aio.close)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        aio_client = getattr(self, "_aio", None)
        if aio_client and not aio_client._is_closed and not sys.is_finalizing():
            if aio_client._pid == os.getpid():
                Pending(aio_client.close)


class Subscription:
    """Survives reconnects. Messages published while disconnected are lost."""

    def __init__(
        self, client: Client, prefix: str, names: Sequence[str | bytes], backlog: int
    ) -> None:
        self._client = client  # Garbage collection would close it.
        self._message_queue: queue.SimpleQueue[QueueItem] = queue.SimpleQueue()
        self._listener = Listener(prefix, names, self._message_queue, backlog)
        self._loop_thread = get_loop_thread()
        run_blocking(self._subscribe)

    def get(self, timeout: float | None = None) -> Message | None:
        """Returns the next message, or None after `timeout` seconds or `close`."""
        if timeout is not None:
            check_seconds("timeout", timeout)
        try:
            item = self._message_queue.get(timeout=timeout)
        except queue.Empty:
            return None
        if isinstance(item, Message):
            return item
        self._message_queue.put(None)  # Wakes the next reader.
        if item:
            raise item
        return None

    def close(self) -> None:
        """Iteration ends after the messages that have already arrived."""
        self._loop_thread.post(lambda: self._registry.remove_listener(self._listener))

    def __iter__(self) -> Iterator[Message]:
        while message := self.get():
            yield message

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _subscribe(self) -> None:
        self._registry = self._client._aio._router.subscriptions
        await self._registry.add_listener(self._listener)
