"""Dispatches messages to listeners, and unsubscribes after a channel's last one."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Protocol

from troupe._core.arguments import check_integer, check_names
from troupe._core.call import Call, execute_call, ignore_reply
from troupe._core.connection import OnPush
from troupe._core.strings import to_bytes
from troupe.errors import ServerError, SubscriptionOverflow

DEFAULT_BACKLOG = 100_000
_PREFIXES_BY_PUSH_KIND = {"message": "", "pmessage": "P", "smessage": "S"}
# The prefix of SUBSCRIBE ("", "P" or "S"), and the channel or pattern.
SubscriptionKey = tuple[str, bytes]


@dataclass(frozen=True)
class Message:
    channel: bytes
    payload: bytes
    pattern: bytes | None = None


QueueItem = Message | Exception | None  # An exception or None ends a subscription.


class MessageQueue(Protocol):
    def put_nowait(self, item: QueueItem, /) -> None:
        ...

    def qsize(self) -> int:
        ...


class Listener:
    def __init__(
        self,
        prefix: str,
        names: Sequence[str | bytes],
        message_queue: MessageQueue,
        backlog: int,
    ) -> None:
        check_names("patterns" if prefix == "P" else "channels", names)
        check_integer("backlog", backlog, 1)
        self.keys = {(prefix, to_bytes(name)) for name in names}
        self.message_queue = message_queue
        self.backlog = backlog


class SubscriptionRegistry:
    def __init__(self, send: Callable[[Call], None], on_push: OnPush | None) -> None:
        self._send = send
        self._on_push = on_push
        self._listeners: dict[SubscriptionKey, set[Listener]] = {}

    def __iter__(self) -> Iterator[SubscriptionKey]:
        return iter(self._listeners)

    async def add_listener(self, listener: Listener) -> None:
        for key in listener.keys:
            self._listeners.setdefault(key, set()).add(listener)
        prefixes, names = zip(*listener.keys)
        try:
            await execute_call(self._send, f"{prefixes[0]}SUBSCRIBE", *names)
        except BaseException:
            self.remove_listener(listener)
            raise

    def remove_listener(
        self, listener: Listener, error: Exception | None = None
    ) -> None:
        keys, listener.keys = listener.keys, set()
        for key in keys:
            self._listeners[key].remove(listener)
            if not self._listeners[key]:
                del self._listeners[key]
                self._send(Call(f"{key[0]}UNSUBSCRIBE", key[1:], ignore_reply, False))
        if keys:
            listener.message_queue.put_nowait(error)

    def remove_all_listeners(self) -> None:
        for listener in list(chain.from_iterable(self._listeners.values())):
            self.remove_listener(listener)

    def resubscribe(self, keys: list[SubscriptionKey]) -> None:
        for key in keys:
            on_reply = partial(self._handle_resubscribe_reply, key)
            self._send(Call(f"{key[0]}SUBSCRIBE", key[1:], on_reply, False))

    def dispatch_push(self, kind: str, parameters: list[Any]) -> None:
        if kind not in _PREFIXES_BY_PUSH_KIND:
            if self._on_push:
                asyncio.get_running_loop().call_soon(self._on_push, kind, parameters)
            return
        message = Message(parameters[-2], parameters[-1], *parameters[:-2])
        for listener in list(
            self._listeners.get((_PREFIXES_BY_PUSH_KIND[kind], parameters[0]), ())
        ):
            if listener.message_queue.qsize() < listener.backlog:
                listener.message_queue.put_nowait(message)
            else:
                reason = f"more than {listener.backlog} messages are unread"
                self.remove_listener(listener, SubscriptionOverflow(reason))

    def _handle_resubscribe_reply(
        self, key: SubscriptionKey, error: Exception | None, _: Any
    ) -> None:
        if isinstance(error, ServerError):
            for listener in list(self._listeners.get(key, ())):
                self.remove_listener(listener, error)
