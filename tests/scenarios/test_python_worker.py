"""Worker features specific to the Python package."""

import ctypes
import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest.mock import Mock

import pytest
import troupe
from troupe._core.command_table import Limits
from troupe._core.lease import Lease
from troupe._core.outcome import make_success_outcome
from troupe._core.outcome_reporter import OutcomeReporter

from bench.harness.process import LOOPBACK
from tests.scenarios.support.drivers import PYTHON_PATH
from tests.scenarios.support.jobs import (
    WARM_UP_PAYLOADS,
    add_jobs,
    check_spinning_job_runs_once,
)
from tests.scenarios.support.server import TIMEOUT_SECONDS, wait_until


def list_child_pids(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    return {int(child) for file in files for child in file.read_text().split()}


def count_descriptors():
    gc.collect()
    return len(os.listdir("/proc/self/fd"))


python_clients = pytest.mark.parametrize(
    "connect", ["python", "asyncio"], indirect=True
)


@python_clients
def test_a_killed_renewer_is_replaced(client, server):
    def list_client_ids():
        return {line.split()[0] for line in server.call("CLIENT", "LIST").splitlines()}

    client.start_worker()
    wait_until(lambda: len(list_client_ids()) == 3)  # Worker, renewer and test.
    old_ids = list_client_ids()
    [renewer_pid] = list_child_pids(client.process.pid)
    os.kill(renewer_pid, signal.SIGKILL)
    client.wait_for_log_line("restarting the lease renewer")
    wait_until(lambda: list_client_ids() - old_ids)
    check_spinning_job_runs_once(client, server)


@python_clients
def test_prefetched_jobs_are_released_while_the_gil_is_held(client, server):
    # The sleep lets the reply to the last take arrive before the stall.
    payloads = [*WARM_UP_PAYLOADS, "sleep 100", "spin 600000", "echo x"]
    *_, spinning, prefetched = add_jobs(server, payloads)
    client.start_worker()
    client.wait_for_events("started", job=spinning)
    wait_until(lambda: server.get_job(prefetched)["state"] == "ready")
    assert server.get_job(prefetched)["lost"] == 0


def test_a_worker_leaks_no_process_or_descriptor(server):
    with troupe.Client(server.url) as client:
        troupe.Queue(client, "q").add("x")
        child_pids, descriptor_count = list_child_pids("self"), count_descriptors()
        worker = troupe.Worker(client, "q", lambda job: worker.stop())
        worker.run()
        assert list_child_pids("self") == child_pids
        worker = None
        wait_until(lambda: count_descriptors() <= descriptor_count)


def test_handlers_that_hold_the_gil_do_not_delay_a_pause(server, cleanup):
    started_ids = []
    control_socket = cleanup.enter_context(
        socket.create_connection((LOOPBACK, server.port))
    )

    def pause_queue_holding_gil():
        libc, command = ctypes.PyDLL(None), b"QUEUE.PAUSE q\r\n"
        libc.write(control_socket.fileno(), command, len(command))
        libc.read(control_socket.fileno(), ctypes.create_string_buffer(16), 16)

    def handle_job(job):
        started_ids.append(job.id)
        if len(started_ids) == 300:
            threading.Timer(1, worker.stop).start()
            pause_queue_holding_gil()
        deadline = time.monotonic() + 0.0005
        while time.monotonic() < deadline:
            pass

    add_jobs(server, ["x"] * 1000)
    switch_seconds = sys.getswitchinterval()
    sys.setswitchinterval(1)  # So that only the Worker makes its handlers yield.
    try:
        with troupe.Client(server.url) as client:
            worker = troupe.Worker(client, "q", handle_job)
            worker.run()
    finally:
        sys.setswitchinterval(switch_seconds)
    assert len(started_ids) <= 310


@pytest.mark.parametrize(
    "program",
    [
        """
def wait_forever(job):
    time.sleep(600)

troupe.Worker(troupe.Client(), "q", wait_forever, grace=600).run()
""",
        """
async def wait_forever(job):
    while True:
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(600)

asyncio.run(aio.Worker(aio.Client(), "q", wait_forever, grace=600).run())
""",
    ],
    ids=["thread", "task"],
)
def test_a_stuck_handler_has_its_stack_logged_and_allows_exit(server, cleanup, program):
    job = server.call("JOB.ADD", "q", "x", "TIMEOUT", 100, "UNIQUE", "key")
    imports = "import asyncio, contextlib, time, troupe; from troupe import aio"
    process = subprocess.Popen(
        [sys.executable, "-c", imports + program],
        env={**PYTHON_PATH, "TROUPE_URL": server.url},
        stderr=subprocess.PIPE,
        text=True,
    )
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    assert any("stuck" in line for line in process.stderr)
    process.terminate()
    assert process.wait(TIMEOUT_SECONDS) == 0
    assert "in wait_forever" in process.stderr.read()
    assert "TIMEOUT" in server.get_job(job)["errors"][0]


def test_an_exception_message_cannot_forge_a_log_line(server, caplog):
    def handle_job(job):
        worker.stop()
        raise RuntimeError("first\nforged \x1b[2J")

    server.call("JOB.ADD", "q", "x")
    with troupe.Client(server.url) as client:
        worker = troupe.Worker(client, "q", handle_job)
        worker.run()
    summary, *trace = caplog.text.splitlines()
    assert r"first\nforged \x1b[2J" in summary
    assert all(line.startswith("  ") and line.isprintable() for line in trace)
    assert caplog.records[0].exc_info[0] is RuntimeError


@pytest.mark.parametrize(
    "error, expected_keyword",
    [
        (troupe.ServerError("MISCONF", "the disk is full"), "RESULT"),
        (troupe.CallTimedOut("no reply"), "RESULT"),
        (troupe.OutcomeUnknown("the reply was lost"), "RESULT"),
        (troupe.ServerError("ERR", "the result is rejected"), "NORESULT"),
    ],
)
def test_a_failed_acknowledgement_is_retried(error, expected_keyword):
    calls, lease_manager = [], Mock()
    router = Mock(is_closed=False, send=calls.append)
    limits = Limits(max_result_bytes=100, max_progress_bytes=100, max_error_bytes=100)
    lease = Lease([b"q", b"id", 7, 1, b"", 1000, 0, 0], 0, 0, bytearray(1), limits)
    reporter = OutcomeReporter(router, lease_manager, Mock())
    reporter.report_outcome(lease, make_success_outcome(lease, "value"))
    calls[0].on_reply(error, None)
    for timer in router.loop.call_later.call_args_list:
        timer.args[1]()
    assert (calls[1].command, calls[1].args[3]) == ("JOB.ACK", expected_keyword)
    lease_manager.remove_lease.assert_not_called()
    calls[1].on_reply(None, "OK")
    lease_manager.remove_lease.assert_called_once_with(lease)


@python_clients
def test_a_server_outage_is_logged(client, server):
    client.start_worker()
    server.wait_for_blocked_calls()
    server.kill()
    try:
        client.wait_for_log_line("cannot connect", str(server.port))
    finally:
        server.start()
    assert server.wait_for_job(server.call("JOB.ADD", "q", "echo x"))["result"] == "x"
