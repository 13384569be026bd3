"""Makes each JOB.ADD idempotent with a ONCE sequence number."""

import uuid
from collections import deque
from collections.abc import Sequence
from typing import Any

from troupe._core.call import Argument, Call, ReplyCallback
from troupe._core.router import Router
from troupe.errors import ConnectionFailed, ServerError

ONCE_WINDOW = 4096  # The size of the server's deduplication window per producer.


class Producer:
    """Invariant: add n is not sent while add n - ONCE_WINDOW may be retried."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self._name = uuid.uuid4().hex
        self._next_number = 1
        self._first_incomplete_number = 1
        self._completed_numbers: set[int] = set()  # Above the first incomplete.
        self._unsent_calls: deque[Call] = deque()  # These have the highest numbers.

    def add_job(self, args: Sequence[Argument], on_reply: ReplyCallback) -> None:
        number = self._next_number

        def handle_reply(error: Exception | None, result: Any) -> None:
            self._advance_window(number, error)
            on_reply(error, result)

        call = Call("JOB.ADD", (*args, "ONCE", self._name, number), handle_reply, True)
        self._next_number += 1
        self._unsent_calls.append(call)
        self._send_within_window()

    def _advance_window(self, number: int, error: Exception | None) -> None:
        self._completed_numbers.add(number)
        while self._first_incomplete_number in self._completed_numbers:
            self._completed_numbers.remove(self._first_incomplete_number)
            self._first_incomplete_number += 1
        if error and not isinstance(error, ServerError):
            # Otherwise each window would wait for its own connect timeout.
            unsent_calls, self._unsent_calls = self._unsent_calls, deque()
            for call in unsent_calls:
                call.on_reply(ConnectionFailed(f"an earlier add failed: {error}"), None)
        self._send_within_window()

    def _send_within_window(self) -> None:
        while self._unsent_calls:
            number = self._next_number - len(self._unsent_calls)
            if number >= self._first_incomplete_number + ONCE_WINDOW:
                return
            self._router.send(self._unsent_calls.popleft())
