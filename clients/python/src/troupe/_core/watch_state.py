"""Tracks WATCH, so that a transaction fails if its WATCH's connection was lost."""

from troupe._core.call import Call, ignore_reply
from troupe._core.connection import Connection
from troupe.errors import ConnectionFailed

WATCH_COMMANDS = {"WATCH", "UNWATCH", "EXEC"}


class WatchState:
    def __init__(self) -> None:
        self._watch_count = 0  # WATCH calls since the last EXEC or UNWATCH.
        self._is_lost = False

    @property
    def is_active(self) -> bool:
        return self._is_lost or self._watch_count > 0

    def record_disconnect(self) -> None:
        self._is_lost, self._watch_count = self.is_active, 0

    def record_rejection(self, call: Call) -> None:
        if call.command == "WATCH":
            self._watch_count = max(0, self._watch_count - 1)

    def send(self, call: Call, connection: Connection) -> None:
        """Sends any call, except that it fails a transaction whose WATCH was lost."""
        if call.command not in WATCH_COMMANDS:
            connection.send(call)
            return
        is_aborted = call.command == "EXEC" and (self._is_lost or call.is_watched)
        if self._watch_count and call.command == "EXEC":
            call.is_watched = True
        self._watch_count = self._watch_count + 1 if call.command == "WATCH" else 0
        self._is_lost &= self._watch_count > 0
        if is_aborted:
            connection.send(Call("UNWATCH", (), ignore_reply, False))
            error = ConnectionFailed("the WATCH was lost with its connection")
            call.on_reply(error, None)
        else:
            connection.send(call)
