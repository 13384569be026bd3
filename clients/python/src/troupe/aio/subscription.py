"""Messages as an asynchronous iterator."""

import asyncio
from collections.abc import Sequence

from troupe._core.subscriptions import (
    Listener,
    Message,
    QueueItem,
    SubscriptionRegistry,
)


class Subscription:
    """Survives reconnects. Messages published while disconnected are lost."""

    def __init__(
        self,
        registry: SubscriptionRegistry,
        prefix: str,
        names: Sequence[str | bytes],
        backlog: int,
    ) -> None:
        self._registry = registry
        self._message_queue: asyncio.Queue[QueueItem] = asyncio.Queue()
        self._listener = Listener(prefix, names, self._message_queue, backlog)

    def close(self) -> None:
        """Iteration ends after the messages that have already arrived."""
        self._registry.remove_listener(self._listener)

    def __aiter__(self) -> "Subscription":
        return self

    async def __anext__(self) -> Message:
        item = await self._message_queue.get()
        if isinstance(item, Message):
            return item
        self._message_queue.put_nowait(None)  # Wakes the next reader.
        raise item or StopAsyncIteration

    async def __aenter__(self) -> "Subscription":
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
