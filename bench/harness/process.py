"""A server process that can be restarted with the same directory and port."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from bench.harness.environment import BenchError

LOOPBACK = "127.0.0.1"
START_TIMEOUT_SECONDS = 20
EXIT_TIMEOUT_SECONDS = 60


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


class Process:
    def __init__(self, command: Sequence[str], directory: Path, port: int) -> None:
        self._command = command
        self._directory = directory
        self._port = port
        self._child: subprocess.Popen[bytes] | None = None
        self.pid = 0

    def start(self) -> None:
        """Returns once the port accepts connections."""
        log = self._directory / "output"
        with log.open("wb") as output:
            self._child = subprocess.Popen(
                self._command,
                cwd=self._directory,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.pid = self._child.pid
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while self._child.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection((LOOPBACK, self._port)).close()
                return
            except ConnectionRefusedError:
                time.sleep(0.01)
        raise BenchError(
            f"the server did not listen on port {self._port}: {log.read_text().strip()}"
        )

    def await_exit(self) -> None:
        try:
            if self._child and (status := self._child.wait(EXIT_TIMEOUT_SECONDS)):
                raise BenchError(f"the server exited with status {status}")
        except subprocess.TimeoutExpired as error:
            raise BenchError(
                f"the server did not exit within {EXIT_TIMEOUT_SECONDS} s"
            ) from error

    def kill(self) -> None:
        """Kills the process group, which includes forked children."""
        if self._child and self._child.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
            self._child.wait()
