"""A loopback TCP proxy that drops, delays or rewrites traffic."""

import socket
import threading
import time
from contextlib import suppress

from bench.harness.process import LOOPBACK


class Proxy:
    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server((LOOPBACK, 0))
        self.url = f"troupe://{LOOPBACK}:{self._listener.getsockname()[1]}"
        self.request_bytes = bytearray()  # Everything that clients have sent.
        self.canned_replies = []  # Each is the only reply on one new connection.
        self.replacements = {}  # Bytes to replace, in both directions.
        self.chunk_delay_seconds = 0  # Before each 64 KB or less, in both directions.
        self._connections = []
        threading.Thread(target=self._accept_clients, daemon=True).start()

    def pause_replies(self):
        """Affects only the connections that are already open."""
        for _, _, resume_event in self._connections:
            resume_event.clear()

    def resume_replies(self):
        for _, _, resume_event in self._connections:
            resume_event.set()

    def close_connections(self):
        """Discards paused replies."""
        connections, self._connections = self._connections, []
        for client, server, resume_event in connections:
            _shut_down_sockets(client, server)
            resume_event.set()

    def close(self):
        _shut_down_sockets(self._listener)
        self._listener.close()
        self.close_connections()

    def _accept_clients(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(
                    target=self._serve_client, args=[client], daemon=True
                ).start()

    def _serve_client(self, client):
        with client, suppress(OSError):
            if self.canned_replies:
                client.recv(1 << 16)
                client.sendall(self.canned_replies.pop())
                return
            with socket.create_connection((LOOPBACK, self._server_port)) as server:
                resume_event = threading.Event()
                resume_event.set()
                self._connections.append((client, server, resume_event))
                reply_thread = threading.Thread(
                    target=self._relay_bytes,
                    args=[server, client, lambda _: resume_event.wait()],
                )
                reply_thread.start()
                self._relay_bytes(client, server, self.request_bytes.extend)
                reply_thread.join()

    def _relay_bytes(self, source, sink, on_data):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                on_data(data)
                if self.chunk_delay_seconds:
                    time.sleep(self.chunk_delay_seconds)
                for pattern, replacement in self.replacements.items():
                    data = data.replace(pattern, replacement)
                sink.sendall(data)
        _shut_down_sockets(source, sink)


def _shut_down_sockets(*sockets):
    for open_socket in sockets:
        with suppress(OSError):
            open_socket.shutdown(socket.SHUT_RDWR)
