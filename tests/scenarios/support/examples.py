"""Checks the mail example, which every client has."""

import os
import subprocess

from tests.scenarios.support.server import TIMEOUT_SECONDS, wait_until


def check_mail_example(server, command, environment={}, directory=None):
    """The example adds a job, fails it once, retries it, and exits on SIGTERM."""
    server.call("QUEUE.CONFIG", "mail", "BACKOFF", 1, 1)
    environment = {**os.environ, **environment, "TROUPE_URL": server.url}
    with subprocess.Popen(
        command, env=environment, cwd=directory, stdout=subprocess.PIPE, text=True
    ) as example:
        try:
            wait_until(lambda: server.get_stats("mail")["done"] or example.poll())
            example.terminate()
            assert example.communicate(timeout=TIMEOUT_SECONDS)[0] == "welcome, Ada\n"
            assert example.returncode == 0
        finally:
            example.kill()
    assert "the mail server is busy" in server.get_job("@1", "mail")["errors"][0]
