"""Retries and state restoration after a lost connection."""

import msgpack
import pytest

from tests.scenarios.support.server import wait_until


def test_a_call_waits_for_a_server_that_is_down(client, server):
    server.kill()
    call = client.send("INCR", "n")
    server.start()
    assert client.get_result(call) == 1


def test_a_connection_rejected_at_maxclients_is_retried(connect, proxy):
    proxy.canned_replies += [b"-ERR max number of clients reached\r\n"] * 2
    assert connect(proxy.url).call("PING") == "PONG"
    assert not proxy.canned_replies


def test_a_malformed_reply_causes_a_reconnect(connect, proxy):
    proxy.canned_replies += [b"\xc1", msgpack.packb([1]), msgpack.packb(None)]
    assert connect(proxy.url).call("PING") == "PONG"


def test_a_call_waits_for_a_server_that_is_loading(client, server):
    server.call("EVAL", "for i = 1, 200000 do redis.call('SET', i, i) end", 0)
    server.kill()
    call = client.send("DBSIZE")
    server.start()
    assert client.get_result(call) == 200_000


@pytest.mark.parametrize(
    "driver_request",
    [
        {"op": "call", "command": ["INCR", "n"]},
        {"op": "call", "command": ["EVAL", "redis.call('INCR', 'n')", 0]},
        {"op": "transaction", "commands": [["INCR", "n"]]},
    ],
    ids=["write", "script", "transaction"],
)
def test_a_non_idempotent_call_is_never_retried(
    proxied_client, proxy, server, driver_request
):
    proxy.pause_replies()
    call = proxied_client.send_request(**driver_request)
    wait_until(lambda: server.call("GET", "n"))
    proxy.close_connections()
    assert proxied_client.get_error_code(call) == "unknown"
    assert proxied_client.call("GET", "n") == b"1"


def test_a_raw_add_is_retried_only_with_once(proxied_client, proxy, server):
    proxy.pause_replies()
    idempotent_add = proxied_client.send(
        "JOB.ADD", "q", "x", "BACKOFF", 1, 2, "once", "me", 1
    )
    non_idempotent_add = proxied_client.send("JOB.ADD", "q", "ONCE", "GROUP", "ONCE")
    wait_until(lambda: server.get_stats()["ready"] == 2)
    proxy.close_connections()
    assert proxied_client.get_result(idempotent_add) == b"@1"
    assert proxied_client.get_error_code(non_idempotent_add) == "unknown"
    assert server.get_stats()["ready"] == 2


def test_a_raw_add_with_an_id_is_retried(proxied_client, proxy, server):
    proxy.pause_replies()
    add = proxied_client.send("JOB.ADD", "q", "x", "PRIORITY", 1, "id", "mine")
    wait_until(lambda: server.get_stats()["ready"] == 1)
    proxy.close_connections()
    assert proxied_client.get_result(add) == b"mine"
    assert server.get_stats()["ready"] == 1


def test_a_read_is_retried(proxied_client, proxy, server):
    server.call("SET", "a", "value")
    proxy.pause_replies()
    read = proxied_client.send("STRLEN", "a")
    wait_until(lambda: b"STRLEN" in proxy.request_bytes)
    proxy.close_connections()
    assert proxied_client.get_result(read) == 5


@pytest.mark.parametrize("job_count", [1, 10_000])
def test_adds_retried_after_lost_replies_create_no_duplicates(
    proxied_client, proxy, server, job_count
):
    proxy.pause_replies()
    adds = [
        proxied_client.send_request("add", queue="q", payload=str(n))
        for n in range(job_count)
    ]
    wait_until(lambda: server.get_stats()["ready"] >= min(job_count, 2000))
    proxy.close_connections()
    ids = [proxied_client.get_result(add) for add in adds]
    assert len(set(ids)) == server.get_stats()["ready"] == job_count
    assert server.get_job(ids[0])["payload"] == "0"


def test_retries_of_a_call_that_breaks_every_connection_are_bounded(client, server):
    server.call("CONFIG", "SET", "client-query-buffer-limit", "1mb")
    assert client.get_error_code(client.send("GET", "k" * 2_000_000)) in (
        "unknown",
        "ERR",
    )
    assert client.call("PING") == "PONG"


def test_two_clients_never_share_a_producer_name(connect, server):
    assert connect(server.url).add_job("x") != connect(server.url).add_job("x")


def test_subscriptions_are_restored_after_a_restart(client, server):
    client.subscribe(channel="news")
    client.subscribe(pattern="n*")
    client.execute("unsubscribe", target=client.subscribe(channel="old"))
    server.kill()
    server.start()
    wait_until(lambda: server.call("PUBLISH", "news", "back") == 2)
    client.wait_for_events("message", 2, payload="back")
    assert server.call("PUBLISH", "old", "x") == 0


def test_the_database_is_restored(connect, proxy):
    client = connect(f"{proxy.url}/3")
    client.call("SET", "where", "three")
    proxy.close_connections()
    assert client.call("GET", "where") == b"three"
    client.call("SELECT", 4)
    client.call("SET", "where", "four")
    proxy.close_connections()
    assert client.call("GET", "where") == b"four"


def test_a_transaction_fails_if_its_watch_was_lost(proxied_client, proxy):
    proxied_client.call("WATCH", "a")
    proxy.close_connections()
    proxied_client.call("GET", "a")
    commands = [["INCR", "a"]]
    assert (
        proxied_client.get_error_code(
            proxied_client.send_request("transaction", commands=commands)
        )
        == "connection"
    )
    assert proxied_client.execute("transaction", commands=commands) == [1]
