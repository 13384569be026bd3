"""Runs a client's driver. README.md specifies the driver protocol."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

from tests.scenarios.support.server import BUILD, ROOT, TIMEOUT_SECONDS
from tests.scenarios.support.values import from_json, to_json

PYTHON_PATH = {"PYTHONPATH": f"{ROOT}/clients/python/src:{ROOT}"}
_DRIVER_COMMANDS = {
    "cpp": [BUILD / "scenario-driver"],
    "python": [sys.executable, ROOT / "clients/python/tests/blocking_driver.py"],
    "asyncio": [sys.executable, ROOT / "clients/python/tests/asyncio_driver.py"],
    "node": ["node", ROOT / "clients/node/tests/driver.mjs"],
}
CLIENTS = os.environ.get("TROUPE_CLIENTS", ",".join(_DRIVER_COMMANDS)).split(",")


class Driver:
    def __init__(self, client, url):
        self.process = subprocess.Popen(
            [*_DRIVER_COMMANDS[client], url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="backslashreplace",
            env={**os.environ, **PYTHON_PATH},
        )
        self._request_ids = itertools.count(1)
        self._responses = {}
        self._events = []
        self._has_exited = False
        self._state_changed = threading.Condition()
        self._output_reader = threading.Thread(target=self._read_output)
        self._output_reader.start()
        self.log_lines = []
        self._log_reader = threading.Thread(target=self._read_log)
        self._log_reader.start()

    def send_request(self, op, **fields):
        """Returns the request's id."""
        request = {"id": next(self._request_ids), "op": op}
        request.update({name: to_json(value) for name, value in fields.items()})
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return request["id"]

    def send(self, *command):
        return self.send_request("call", command=command)

    def get_result(self, request):
        response = self._wait_for_response(request)
        assert "error" not in response
        return from_json(response["result"])

    def get_error_code(self, request):
        """Returns the code of a server error, or the `kind` of any other error."""
        error = self._wait_for_response(request)["error"]
        return error["code"] if error["kind"] == "server" else error["kind"]

    def get_error_message(self, request):
        return self._wait_for_response(request)["error"]["message"]

    def has_response(self, request):
        return request in self._responses

    def execute(self, op, **fields):
        return self.get_result(self.send_request(op, **fields))

    def call(self, *command):
        return self.get_result(self.send(*command))

    def add_job(self, payload, queue="q", **options):
        return self.execute("add", queue=queue, payload=payload, **options)

    def start_worker(
        self, concurrency=1, grace=TIMEOUT_SECONDS * 2000, queues=None, **options
    ):
        names = {"queues": queues} if queues else {"queue": "q"}
        self.execute("work", **names, concurrency=concurrency, grace=grace, **options)

    def subscribe(self, **name):
        request = self.send_request("subscribe", **name)
        self.get_result(request)
        return request

    def get_events(self, kind, **fields):
        expected_fields = {"event": kind, **fields}.items()
        return [
            event for event in list(self._events) if expected_fields <= event.items()
        ]

    def wait_for_events(self, kind, count=1, **fields):
        self._wait_until(lambda: len(self.get_events(kind, **fields)) >= count)
        return self.get_events(kind, **fields)

    def wait_for_log_line(self, *fragments):
        """Waits for a line of standard error that contains all the `fragments`."""
        self._wait_until(
            lambda: any(
                all(fragment in line for fragment in fragments)
                for line in self.log_lines
            )
        )

    @contextmanager
    def suspend_process(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(self.process.pid, os.WUNTRACED)
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def wait_for_exit(self):
        status = self.process.wait(TIMEOUT_SECONDS)
        self._output_reader.join()
        return status

    def close(self):
        with self.process:
            self.process.kill()
            self._output_reader.join()
            self._log_reader.join(TIMEOUT_SECONDS)
            assert not self._log_reader.is_alive(), "a child outlived the driver"

    def _wait_for_response(self, request):
        self._wait_until(lambda: request in self._responses)
        return self._responses[request]

    def _wait_until(self, condition):
        with self._state_changed:
            self._state_changed.wait_for(
                lambda: self._has_exited or condition(), TIMEOUT_SECONDS
            )
            assert condition(), "the driver exited" if self._has_exited else "timed out"

    def _read_log(self):
        for line in self.process.stderr:
            sys.stderr.write(line)
            with self._state_changed:
                self.log_lines.append(line)
                self._state_changed.notify_all()

    def _read_output(self):
        for message in map(json.loads, self.process.stdout):
            with self._state_changed:
                if "event" in message:
                    self._events.append(message)
                else:
                    self._responses[message["id"]] = message
                self._state_changed.notify_all()
        with self._state_changed:
            self._has_exited = True
            self._state_changed.notify_all()
