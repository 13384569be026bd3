"""Commands, values, pipelining, cancellation, transactions and subscriptions."""

import random

from tests.scenarios.support.server import wait_until
from tests.scenarios.support.values import ErrorValue


def test_data_is_bytes_and_a_status_is_text(client):
    every_byte = bytes(range(256))
    assert client.call("SET", b"\xff\x00", every_byte) == "OK"
    assert client.call("get", b"\xff\x00") == every_byte
    assert client.call("ECHO", "żółć 🎭\r\n") == "żółć 🎭\r\n".encode()
    assert client.call("ECHO", "") == b""
    assert client.call("GET", "absent") is None
    assert "connected_clients" in client.call("INFO", "clients")


def test_numbers_keep_full_precision(client):
    for number in (
        0,
        -1,
        2**31,
        -(2**31) - 1,
        2**32,
        2**53 - 1,
        2**63 - 1,
        -(2**63),
    ):
        assert client.call("INCRBY", f"n{number}", number) == number
    client.call("ZADD", "z", 0.1, "tenth", float("-inf"), "min", 1e300, "max")
    assert client.call("ZMSCORE", "z", "tenth", "min", "max", "none") == [
        0.1,
        float("-inf"),
        1e300,
        None,
    ]


def test_a_map_preserves_arbitrary_keys(client):
    fields = {b"b": b"1", b"7": b"2", b"__proto__": b"3", b"\xff": b"4", b"\xfe": b""}
    client.call("HSET", "h", *[item for pair in fields.items() for item in pair])
    assert client.call("HGETALL", "h") == fields


def test_nested_results_are_decoded(client):
    script = "redis.setresp(3) return {1, {'a', {true}}, {err='MINE no'}}"
    assert client.call("EVAL", script, 0) == [1, [b"a", [True]], ErrorValue("MINE")]


def test_large_values_and_long_lists_are_not_truncated(client):
    value = random.Random(1).randbytes(3_000_000)
    assert client.call("ECHO", value) == value
    items = [b"%d" % number for number in range(70_000)]
    client.call("RPUSH", "list", *[item.decode() for item in items])
    assert client.call("LRANGE", "list", 0, -1) == items


def test_an_error_has_a_code_and_fails_only_its_call(client):
    client.call("SET", "a", "text")
    wrong_type_call, unknown_call, valid_call = (
        client.send("LPOP", "a"),
        client.send("NO"),
        client.send("PING"),
    )
    assert client.get_error_code(wrong_type_call) == "WRONGTYPE"
    assert client.get_error_code(unknown_call) == "ERR"
    assert client.get_result(valid_call) == "PONG"


def test_calls_are_pipelined_and_run_in_order(proxied_client, proxy, server):
    proxy.pause_replies()
    calls = [proxied_client.send("INCR", "n") for _ in range(2000)]
    wait_until(lambda: server.call("GET", "n") == "2000")
    proxy.resume_replies()
    assert [proxied_client.get_result(call) for call in calls] == list(range(1, 2001))


def test_a_blocking_call_does_not_block_other_calls(client):
    first, second = client.send("BLPOP", "a", 0), client.send("BLPOP", "b", 0)
    client.call("RPUSH", "b", "x")
    assert client.get_result(second) == [b"b", b"x"]
    assert not client.has_response(first)
    client.call("RPUSH", "a", "y")
    assert client.get_result(first) == [b"a", b"y"]


def test_a_cancelled_call_has_no_effect(client, server):
    pop = client.send("BLPOP", "list", 0)
    server.wait_for_blocked_calls()
    client.execute("cancel", target=pop)
    assert client.get_error_code(pop) == "cancelled"
    server.call("RPUSH", "list", "x")
    assert client.call("LLEN", "list") == 1


def test_a_cancel_that_loses_the_race_delivers_the_item(proxied_client, proxy, server):
    pop = proxied_client.send("BLPOP", "list", 0)
    server.wait_for_blocked_calls()
    proxy.pause_replies()
    server.call("RPUSH", "list", "x")
    proxied_client.send_request("cancel", target=pop)
    wait_until(lambda: b"CANCEL" in proxy.request_bytes)
    proxy.resume_replies()
    assert proxied_client.get_result(pop) == [b"list", b"x"]


def test_a_transaction_returns_each_reply_or_error(client):
    commands = [["SET", "a", 1], ["LPOP", "a"], ["INCR", "a"]]
    assert client.execute("transaction", commands=commands) == [
        "OK",
        ErrorValue("WRONGTYPE"),
        2,
    ]


def test_a_transaction_with_an_unknown_command_is_not_executed(client):
    transaction = client.send_request("transaction", commands=[["SET", "a", 1], ["NO"]])
    assert client.get_error_code(transaction) == "EXECABORT"
    assert client.call("GET", "a") is None


def test_a_transaction_is_aborted_if_a_watched_key_changes(client, server):
    client.call("WATCH", "a")
    server.call("SET", "a", "theirs")
    assert client.execute("transaction", commands=[["SET", "a", "ours"]]) is None
    assert client.call("GET", "a") == b"theirs"


def test_subscriptions_share_a_connection_with_calls(client):
    channel, pattern = client.subscribe(channel="news"), client.subscribe(pattern="n*")
    for name, payload in [("news", "1"), ("other", "2"), ("notes", "3"), ("news", "4")]:
        client.call("PUBLISH", name, payload)

    def wait_for_messages(subscription, count):
        events = client.wait_for_events("message", count, subscription=subscription)
        return [(event["channel"], event["payload"]) for event in events]

    assert wait_for_messages(channel, 2) == [("news", "1"), ("news", "4")]
    assert wait_for_messages(pattern, 3) == [
        ("news", "1"),
        ("notes", "3"),
        ("news", "4"),
    ]


def test_closing_the_last_subscription_unsubscribes_from_the_channel(client, server):
    first, second = client.subscribe(channel="news"), client.subscribe(channel="news")
    client.execute("unsubscribe", target=first)
    assert client.call("PUBLISH", "news", "x") == 1
    client.wait_for_events("message", subscription=second)
    assert not client.get_events("message", subscription=first)
    client.execute("unsubscribe", target=second)
    wait_until(lambda: server.call("PUBLISH", "news", "y") == 0)
