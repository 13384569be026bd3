"""One request and its retry state. Its callback is called exactly once."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import msgpack

Argument = str | bytes | int | float
# Receives (error, None) or (None, result).
ReplyCallback = Callable[[Exception | None, Any], None]

_REQUEST_FRAME = 0
_request_ids = itertools.count()


class Call:
    # Class-level defaults, which most instances never override.
    is_cancelling = False
    is_watched = False  # A transaction that was sent after a WATCH.
    retry_deadline = 0.0  # Set when a node rejects the call.
    rejection_error: Exception | None = None
    deferred_reply: tuple[Exception | None, Any] | None = None

    def __init__(
        self,
        command: str,
        args: Sequence[Any],
        on_reply: ReplyCallback,
        is_idempotent: bool | None = None,
    ) -> None:
        self.command = command
        self.args = args
        self.on_reply = on_reply
        self.is_idempotent = is_idempotent  # If None, the command table decides.
        self.send_count = 0  # Excludes sends that are known not to have executed.
        self.sequence_number = 0  # Orders the calls of one session.
        self.assign_id()

    def assign_id(self) -> None:
        self.id = next(_request_ids) & 0xFFFFFFFF
        self.frame: bytes = msgpack.packb(
            (_REQUEST_FRAME, self.id, self.command, self.args)
        )


def ignore_reply(error: Exception | None, result: Any) -> None:
    """The callback of a call whose reply is not needed."""


def make_future_callback(future: "asyncio.Future[Any]") -> ReplyCallback:
    def resolve_future(error: Exception | None, result: Any) -> None:
        if future.done():
            return
        if error:
            future.set_exception(error)
        else:
            future.set_result(result)

    return resolve_future


async def execute_call(send: Callable[[Call], None], command: str, *args: Any) -> Any:
    future = asyncio.get_running_loop().create_future()
    send(Call(command, args, make_future_callback(future)))
    return await future
