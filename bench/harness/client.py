"""A minimal RESP client for probing a server."""

import socket

from bench.harness.environment import BenchError
from bench.harness.process import LOOPBACK
from bench.harness.servers import Server

REPLY_TIMEOUT_SECONDS = 60


class LoadingError(BenchError):
    """The server replied with -LOADING."""


class Client:
    """A blocking connection. Use it with `contextlib.closing`."""

    def __init__(self, server: Server) -> None:
        address = (LOOPBACK, server.port)
        self._socket = socket.create_connection(address, REPLY_TIMEOUT_SECONDS)
        self._replies = self._socket.makefile("rb", buffering=256)

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def send(self, command: str) -> None:
        self._socket.sendall(f"{command}\r\n".encode())

    def receive(self) -> list[str]:
        """Returns the flattened values of one reply. Raises on an error reply."""
        line = self._replies.readline().decode().rstrip()
        reply_type, rest = line[:1], line[1:]
        if reply_type in ("+", ":"):
            return [rest]
        if reply_type == "$" and rest != "-1":
            return [self._replies.read(int(rest) + 2)[:-2].decode()]
        if reply_type == "*":
            return [item for _ in range(int(rest)) for item in self.receive()]
        if line.startswith("-LOADING"):
            raise LoadingError(line)
        raise BenchError(f"unexpected reply: {line or 'the connection closed'}")

    def call(self, command: str) -> list[str]:
        self.send(command)
        return self.receive()

    def get_info_field(self, section: str, field: str) -> int:
        for line in self.call(f"INFO {section}")[0].splitlines():
            name, _, value = line.partition(":")
            if name == field:
                return int(value)
        raise BenchError(f"INFO {section} has no field {field}")
