"""A server process, and a redis-py client for inspecting it."""

import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import redis

from bench.harness.process import LOOPBACK, Process, free_port

ROOT = Path(__file__).absolute().parents[3]
BUILD = Path(os.environ.get("TROUPE_BUILD", ROOT / "build")).absolute()
TIMEOUT_SECONDS = 60


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} s"
        time.sleep(0.01)
    return value


class Server:
    def __init__(self, directory, options):
        self.port = free_port()
        self.url = f"troupe://{LOOPBACK}:{self.port}"
        command = [BUILD / "troupe-server", "--port", self.port, *options]
        self._process = Process([str(arg) for arg in command], directory, self.port)
        self._redis_client = redis.Redis(LOOPBACK, self.port, decode_responses=True)
        self.kill = self._process.kill

    def start(self):
        self._process.start()
        self._redis_client.connection_pool.disconnect()
        wait_until(self._has_loaded)

    def stop(self):
        """Requires exit status 0, so that a sanitizer error fails the test."""
        os.kill(self._process.pid, signal.SIGTERM)
        self._process.await_exit()

    @contextmanager
    def suspend_process(self):
        os.kill(self._process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self._process.pid, signal.SIGCONT)

    def call(self, *command):
        return self._redis_client.execute_command(*command)

    def get_job(self, job_id, queue="q"):
        return self._call_for_map("JOB.GET", queue, job_id)

    def wait_for_job(self, job_id, queue="q"):
        return self._call_for_map("JOB.WAIT", queue, job_id, TIMEOUT_SECONDS * 1000)

    def get_stats(self, queue="q"):
        return self._call_for_map("QUEUE.STATS", queue)

    def wait_for_blocked_calls(self, expected_count=1):
        wait_until(
            lambda: self._redis_client.info()["blocked_clients"] == expected_count
        )

    def _call_for_map(self, *command):
        items = self.call(*command)
        return dict(zip(items[::2], items[1::2]))

    def _has_loaded(self):
        try:
            return self._redis_client.ping()
        except redis.BusyLoadingError:
            return False
        except redis.AuthenticationError:
            return True
