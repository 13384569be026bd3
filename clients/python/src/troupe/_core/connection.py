"""One socket, which matches replies to calls. It does not reconnect."""

import asyncio
import socket
import ssl
from collections import deque
from collections.abc import Callable
from typing import Any, cast

import msgpack

from troupe._core.address import Node
from troupe._core.call import Call
from troupe.errors import ServerError

OnPush = Callable[[str, list[Any]], None]
OnClose = Callable[[Exception, list[Call]], None]
OnReply = Callable[[Call, ServerError | None, Any], None]

_REPLY_FRAME = 1
_ERROR_EXTENSION = 1
_WRITE_CHUNK_BYTES = 256 << 10  # So that the progress of a large upload is visible.
_KEEPALIVE_OPTIONS = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


def _decode_extension(code: int, data: bytes) -> ServerError:
    if code != _ERROR_EXTENSION:
        raise ValueError(f"unknown extension type {code}")
    return ServerError(*msgpack.unpackb(data, unicode_errors="replace"))


def _fail_calls(reason: Exception, calls: list[Call]) -> None:
    for call in calls:
        call.on_reply(reason, None)


def _complete_call(call: Call, error: ServerError | None, result: Any) -> None:
    call.on_reply(error, None if error else result)


class Connection(asyncio.Protocol):
    """Batches the calls of one event loop iteration into one write."""

    _transport: asyncio.Transport

    def __init__(self, node: Node, on_push: OnPush) -> None:
        self.node = node
        self.calls: dict[int, Call] = {}  # In flight, by id, in the order sent.
        self.on_close: OnClose = _fail_calls
        # Gets error replies, and all replies while `is_draining`.
        self.on_slow_path_reply: OnReply = _complete_call
        self.on_flush: Callable[[], None] | None = None
        self.queued_bytes = 0
        self.written_bytes = 0  # Accepted by the transport.
        self.partial_read_count = 0  # Reads that completed no frame.
        self.is_draining = False
        self.close_error: Exception | None = None
        self._on_push = on_push
        self._loop = asyncio.get_running_loop()
        self._output_frames: list[bytes] = []
        self._write_queue: deque[memoryview] = deque()
        self._is_write_paused = False
        self._has_received_data = False
        self._unpacker = msgpack.Unpacker(
            max_buffer_size=0,
            strict_map_key=False,
            unicode_errors="replace",
            ext_hook=_decode_extension,
        )

    async def open(self, tls: ssl.SSLContext | None) -> None:
        host, port = self.node
        if port is None:
            await self._loop.create_unix_connection(lambda: self, host)
            return
        await self._loop.create_connection(lambda: self, host, port, ssl=tls)
        if not self.close_error:
            tcp_socket = self._transport.get_extra_info("socket")
            tcp_socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name in _KEEPALIVE_OPTIONS.keys() & vars(socket).keys():
                tcp_socket.setsockopt(
                    socket.IPPROTO_TCP, vars(socket)[name], _KEEPALIVE_OPTIONS[name]
                )

    def send(self, call: Call) -> None:
        if self.close_error:
            call.on_reply(self.close_error, None)
            return
        while call.id in self.calls:
            call.assign_id()
        self.calls[call.id] = call
        call.send_count += 1
        if not self._output_frames:
            self._loop.call_soon(self._flush_output)
        self._output_frames.append(call.frame)

    def abort(self, reason: Exception) -> None:
        """Closes the socket, and passes the calls in flight to `on_close`."""
        if self.close_error:
            return
        self.close_error = reason
        if hasattr(self, "_transport"):
            self._transport.abort()
        self._write_queue.clear()
        calls, self.calls = list(self.calls.values()), {}
        self.on_close(reason, calls)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.abort(exc or ConnectionError("the server closed the connection"))

    def pause_writing(self) -> None:
        self._is_write_paused = True

    def resume_writing(self) -> None:
        self._is_write_paused = False
        self._loop.call_soon(self._write_chunks)

    def data_received(self, data: bytes) -> None:
        # A server at `maxclients` sends a RESP error.
        if not self._has_received_data and data.startswith(b"-"):
            self.abort(ConnectionError(data[1:200].decode(errors="replace").strip()))
            return
        self._has_received_data = True
        try:
            self._unpacker.feed(data)
            frame = None
            for frame in self._unpacker:
                self._dispatch_frame(frame)
            self.partial_read_count += frame is None
        except (ValueError, TypeError, LookupError, msgpack.UnpackException) as error:
            self.abort(
                ConnectionError(f"the reply violates the native protocol: {error}")
            )

    def _dispatch_frame(self, frame: list[Any]) -> None:
        if frame[0] == _REPLY_FRAME:
            _, call_id, error, result = frame
            if call := self.calls.pop(call_id, None):
                if error or self.is_draining:
                    self.on_slow_path_reply(call, error and ServerError(*error), result)
                else:
                    call.on_reply(None, result)
        elif frame[1] == "error":
            self.abort(ConnectionError(" ".join(frame[2])))
        else:
            self._on_push(frame[1], frame[2])

    def _flush_output(self) -> None:
        frames, self._output_frames = self._output_frames, []
        if self.close_error:
            return
        data = b"".join(frames)
        self.queued_bytes += len(data)
        self._write_queue.append(memoryview(data))
        self._write_chunks()
        if self.on_flush:
            self.on_flush()

    def _write_chunks(self) -> None:
        transport = self._transport
        while self._write_queue and not (
            self._is_write_paused or transport.is_closing()
        ):
            chunk = self._write_queue.popleft()
            if len(chunk) > _WRITE_CHUNK_BYTES:
                self._write_queue.appendleft(chunk[_WRITE_CHUNK_BYTES:])
                chunk = chunk[:_WRITE_CHUNK_BYTES]
            self.written_bytes += len(chunk)
            transport.write(chunk)
