"""The first requests on a connection."""

import asyncio
from collections.abc import Sequence
from typing import Any

from troupe._core.address import Address
from troupe._core.call import execute_call
from troupe._core.command_table import CommandTable
from troupe._core.connection import Connection
from troupe._core.retry_policy import TRANSIENT_CODES, UnsupportedServerError
from troupe.errors import ServerError

CONNECT_ERRORS = (OSError, UnicodeError, ServerError, asyncio.TimeoutError)


async def open_connection(
    connection: Connection, address: Address, *commands: Sequence[str]
) -> list[Any]:
    """Connects, and pipelines AUTH, SELECT and `commands` in one round trip. Returns
    the result or the ServerError of each of `commands`, and raises any other error."""
    await connection.open(address.tls)
    setup: list[Sequence[Any]] = []
    if address.credentials:
        setup.append(("AUTH", *address.credentials))
    if address.database:
        setup.append(("SELECT", address.database))
    calls = [execute_call(connection.send, *item) for item in (*setup, *commands)]
    replies: list[Any] = await asyncio.gather(*calls, return_exceptions=True)
    for index, reply in enumerate(replies):
        is_returned = index >= len(setup) and isinstance(reply, ServerError)
        if isinstance(reply, BaseException) and not is_returned:
            raise reply
    return replies[len(setup) :]


def load_command_table(table: CommandTable, reply: Any) -> None:
    """`reply` is the result or the ServerError of COMMAND PROPERTIES. After an error
    such as NOAUTH the table is unchanged, and the application's calls get the error."""
    if not isinstance(reply, ServerError):
        table.load_reply(reply)
    elif reply.code in ("ERR", "NOPERM"):
        raise UnsupportedServerError(
            f"the server is too old for this client: COMMAND PROPERTIES failed: {reply}"
        )
    elif reply.code in TRANSIENT_CODES:
        raise reply
