"""Clients depend on COMMAND PROPERTIES, which needs no permission."""

import pytest

from tests.scenarios.support.server import wait_until


@pytest.fixture
def restricted_url(server, proxy):
    """Connects through the proxy as a user without any COMMAND permission."""
    rules = ["on", ">secret", "~*", "+@all", "-command"]
    server.call("ACL", "SETUSER", "restricted", *rules)
    return proxy.url.replace("://", "://restricted:secret@")


def test_retries_need_no_command_permission(connect, proxy, server, restricted_url):
    client = connect(restricted_url)
    assert client.get_error_code(client.send("COMMAND", "INFO", "GET")) == "NOPERM"
    server.call("SET", "a", "value")
    proxy.pause_replies()
    read = client.send("STRLEN", "a")
    add = client.send("JOB.ADD", "q", "x", "ID", "custom")
    write = client.send("INCR", "n")
    wait_until(lambda: server.call("GET", "n"))
    proxy.close_connections()
    assert client.get_result(read) == 5
    assert client.get_result(add) == b"custom"
    assert client.get_error_code(write) == "unknown"
    assert client.call("GET", "n") == b"1"


def test_long_blocking_calls_need_no_command_permission(connect, restricted_url):
    client = connect(f"{restricted_url}?call-timeout=1000")
    replication_wait = client.send("WAIT", 1, 2200)
    assert client.call("BLPOP", "list", 2.2) is None
    assert client.get_result(replication_wait) == 0


def test_a_server_without_command_properties_is_reported_as_too_old(connect, proxy):
    proxy.replacements[b"PROPERTIES"] = b"NOSUCHNAME"
    client = connect(proxy.url)
    call = client.send("PING")
    assert client.get_error_code(call) == "connection"
    assert "too old" in client.get_error_message(call)
