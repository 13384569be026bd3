"""Base classes of the framework tests: a timeout, and a restartable server."""

import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from bench.harness.process import Process, free_port

BUILD = Path(os.environ.get("TROUPE_BUILD", "build")).absolute()
TIMEOUT_SECONDS = 120


class FrameworkTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        signal.signal(
            signal.SIGALRM, lambda *_: self.fail(f"timed out after {TIMEOUT_SECONDS} s")
        )
        signal.alarm(TIMEOUT_SECONDS)
        self.addCleanup(signal.alarm, 0)

    def spawn_process(self, command, **options):
        child = self.enterContext(subprocess.Popen(command, text=True, **options))
        self.addCleanup(child.kill)
        return child


class CrashTest(FrameworkTest):
    def setUp(self):
        super().setUp()
        self.port = free_port()
        command = [BUILD / "troupe-server", "--port", str(self.port)]
        self.server = Process(command, self.directory, self.port)
        self.addCleanup(self.server.kill)
        self.server.start()

    def tearDown(self):
        """Exit status 0 also shows that the sanitizers reported no errors."""
        os.kill(self.server.pid, signal.SIGTERM)
        self.server.await_exit()

    def kill_and_restart(self):
        self.server.kill()
        self.server.start()
