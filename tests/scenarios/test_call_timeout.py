"""Calls to an unresponsive server time out."""

import pytest

from tests.scenarios.support.server import wait_until

TIMEOUT_QUERY = "?call-timeout=1000"


def test_calls_to_a_frozen_server_time_out(connect, server):
    commands = [["GET", "a"], ["INCR", "n"]]
    commands += [["BLPOP", "list", seconds] for seconds in (0, 1, 600)]
    clients = [connect(server.url + TIMEOUT_QUERY) for _ in commands]
    for client in clients:
        client.call("PING")
    with server.suspend_process():
        calls = [client.send(*command) for client, command in zip(clients, commands)]
        for client, call, command in zip(clients, calls, commands):
            assert client.get_error_code(call) == "unknown"
            assert command[0] in client.get_error_message(call)
    assert [client.call("PING") for client in clients] == ["PONG"] * len(clients)


def test_a_timeout_replaces_the_connection_and_retries_no_write(connect, proxy):
    client = connect(proxy.url + TIMEOUT_QUERY)
    client.call("PING")
    proxy.pause_replies()
    assert client.get_error_code(client.send("INCR", "n")) == "unknown"
    assert client.call("GET", "n") == b"1"


def test_blocking_and_long_running_calls_are_exempt_from_the_timeout(connect, server):
    client = connect(server.url + TIMEOUT_QUERY)
    unbounded_pop = client.send("BLPOP", "list", 0)
    replication_wait = client.send("WAIT", 1, 2200)
    assert client.call("BLPOP", "other", 2.2) is None
    assert client.get_result(replication_wait) == 0
    server.call("RPUSH", "list", "x")
    assert client.get_result(unbounded_pop) == [b"list", b"x"]


def test_a_non_blocking_call_times_out_during_a_blocking_call(connect, server):
    client = connect(server.url + TIMEOUT_QUERY)
    blocking_call = client.send("BLPOP", "list", 600)
    server.wait_for_blocked_calls()
    with server.suspend_process():
        assert client.get_error_code(client.send("INCR", "n")) == "unknown"
        assert client.get_error_code(blocking_call) == "unknown"


def test_a_stall_of_the_client_is_not_a_timeout(connect, proxy, server):
    client = connect(proxy.url + TIMEOUT_QUERY)
    client.call("PING")
    proxy.pause_replies()
    call = client.send("INCR", "n")
    wait_until(lambda: server.call("GET", "n"))
    with client.suspend_process():
        proxy.resume_replies()
        server.call("BLPOP", "absent", 1.5)
    assert client.get_result(call) == 1


@pytest.mark.parametrize("state", ["idle", "running"])
def test_a_worker_replaces_an_unresponsive_connection(
    connect, proxy, server, release_file, state
):
    client = connect(proxy.url + TIMEOUT_QUERY)
    client.start_worker()
    server.wait_for_blocked_calls()
    if state == "running":
        running_job = server.call("JOB.ADD", "q", f"hold {release_file}")
        wait_until(lambda: server.get_job(running_job)["progress"])
    proxy.pause_replies()
    release_file.touch()
    job = server.call("JOB.ADD", "q", "echo next", "LEASE", 1500)
    assert server.wait_for_job(job)["result"] == "next"
    assert len(client.wait_for_events("started", job=job)) == 1
