"""A client sends each call to the shard that has its keys."""

from contextlib import closing

import pytest

from tests.scenarios.support.cluster import EtcdFixture
from tests.scenarios.support.jobs import (
    add_isolated_job,
    check_command_stops_prefetched_jobs,
    check_spinning_job_runs_once,
    wait_for_renewal,
)
from tests.scenarios.support.proxy import Proxy
from tests.scenarios.support.server import wait_until

pytestmark = pytest.mark.etcd

KEY_IN_A, OTHER_KEY_IN_A, KEY_IN_B = "b", "c", "a"  # The slots 3300, 7365 and 15495.


@pytest.fixture(scope="module")
def shared_shards(etcd_fixture):
    return etcd_fixture.start_shards(options=["--failover-timeout", 2000])


@pytest.fixture
def shards(shared_shards):
    for shard in shared_shards:
        shard.reset()
    return shared_shards


@pytest.fixture
def client(connect, shards):
    return connect(shards[0].get_replicas()[0].url)


def get_error_stats(shard):
    return shard.get_leader().call("INFO", "errorstats")


def get_moved_counts(shards):
    return [get_error_stats(shard).get("errorstat_MOVED") for shard in shards]


def wait_for_job_result(client, queue, job):
    return client.call("JOB.WAIT", queue, job, 0)[b"result"]


def test_every_key_is_routed_without_a_redirect(client, shards):
    initial_counts = get_moved_counts(shards)
    edge_case_keys = [
        "",
        "{}a",
        "{a}b",
        "{b}a",
        "}{a",
        "{{a}}",
        "x{b}{a}",
        "é",
        b"\xff{a}",
        7,
    ]
    keys = [*edge_case_keys, *(f"key:{n}" for n in range(200))]
    for call in [client.send("INCR", key) for key in keys]:
        assert client.get_result(call) == 1
    sizes = client.execute("call_each", command=["DBSIZE"])
    assert sizes == {
        shard.name.encode(): shard.get_leader().call("DBSIZE") for shard in shards
    }
    assert sum(sizes.values()) == len(keys) and min(sizes.values()) > 50
    assert get_moved_counts(shards) == initial_counts


def test_keys_are_found_at_any_argument_index(client, shards):
    initial_counts = get_moved_counts(shards)
    client.call("XADD", KEY_IN_B, "1-1", "field", "value")
    assert list(client.call("xread", "COUNT", 1, "streams", KEY_IN_B, 0)) == [b"a"]
    assert client.call("XINFO", "STREAM", KEY_IN_B)[b"length"] == 1
    assert client.call("EVAL", "return redis.call('DEL', KEYS[1])", 1, KEY_IN_B) == 1
    assert client.call("EVAL", "return ARGV[1]", 0, KEY_IN_B) == b"a"
    assert client.execute("transaction", commands=[["PING"], ["INCR", KEY_IN_B]]) == [
        "PONG",
        1,
    ]
    assert client.get_error_code(client.send("MGET", KEY_IN_B, KEY_IN_A)) == "CROSSSLOT"
    assert get_moved_counts(shards) == initial_counts


def check_pipelined_increments(client):
    calls = [client.send("INCR", key) for key in [KEY_IN_A, KEY_IN_B] * 10]
    assert [client.get_result(call) for call in calls] == [
        n // 2 + 1 for n in range(20)
    ]


def test_routing_needs_no_command_permission(connect, shards):
    rules = ["on", ">secret", "~*", "+incr", "+dbsize"]
    for node in shards[0].nodes + shards[1].nodes:
        node.call("ACL", "SETUSER", "restricted", *rules)
    initial_counts = get_moved_counts(shards)
    client = connect(f"troupe://restricted:secret@{shards[0].get_leader().address}")
    check_pipelined_increments(client)
    assert get_moved_counts(shards) == initial_counts
    assert client.get_error_code(client.send("DBSIZE")) == "usage"


def test_a_call_sent_to_the_wrong_shard_follows_moved(connect, shards, cleanup):
    initial_counts = get_moved_counts(shards)
    proxy = cleanup.enter_context(closing(Proxy(shards[0].get_leader().port)))
    proxy.replacements[b"first_key"] = b"FIRST_KEY"  # Hides that command property.
    check_pipelined_increments(connect(proxy.url))
    assert get_moved_counts(shards)[0] != initial_counts[0]


def test_an_auth_call_applies_to_every_shard(client, shards):
    for node in shards[0].nodes + shards[1].nodes:
        node.call("ACL", "SETUSER", "reader", "on", ">secret", "~*", "+get")
    client.call("SET", KEY_IN_B, 1)
    client.call("AUTH", "reader", "secret")
    for key in KEY_IN_A, KEY_IN_B:
        assert client.get_error_code(client.send("SET", key, 2)) == "NOPERM"


def test_the_url_can_choose_the_home_shard(connect, shards):
    shards[1].get_leader().call("SET", KEY_IN_B, 1)
    assert connect(f"{shards[0].url}?shard=a").call("KEYS", "*") == []
    assert connect(f"{shards[0].url}?shard=b").call("KEYS", "*") == [b"a"]


def test_a_shard_scoped_command_is_a_usage_error(client, shards):
    shards[0].get_leader().call("SET", KEY_IN_A, 1)
    for command in (
        ["flushall"],  # The first call, made before the client has the slot map.
        ["FLUSHDB"],
        ["SCAN", 0],
        ["KEYS", "*"],
        ["DBSIZE"],
        ["RANDOMKEY"],
        ["SWAPDB", 0, 1],
        ["QUEUE.LIST"],
        ["QUEUE.SCAN", 0],
        ["SCRIPT", "FLUSH"],
        ["SCRIPT", "LOAD", "return 1"],
        ["FUNCTION", "FLUSH"],
        ["SAVE"],
    ):
        call = client.send(*command)
        assert client.get_error_code(call) == "usage", command
        message = client.get_error_message(call)
        assert command[0].upper() in message.upper() and "shard=" in message
    transaction = client.send_request("transaction", commands=[["PING"], ["FLUSHALL"]])
    assert client.get_error_code(transaction) == "usage"
    assert client.call("GET", KEY_IN_A) == b"1"


def test_keyless_snapshot_commands_are_usage_errors(client):
    assert client.get_error_code(client.send("LASTSAVE")) == "usage"
    assert client.get_error_code(client.send("SNAPSHOT.READ", 0)) == "usage"


def test_other_keyless_commands_go_to_the_home_shard(client):
    assert client.call("PING") == "PONG"
    assert client.call("PUBLISH", "news", "x") == 0
    assert len(client.call("TIME")) == 2
    assert "connected_clients" in client.call("INFO", "clients")
    assert client.execute("transaction", commands=[["PING"]]) == ["PONG"]


def test_a_direct_url_accepts_keyless_commands(connect, shards):
    assert connect(f"{shards[0].get_leader().url}?direct=yes").call("DBSIZE") == 0


def test_a_transaction_is_routed_to_the_shard_of_its_watch(client, shards):
    client.call("WATCH", KEY_IN_B)
    shards[1].get_leader().call("SET", KEY_IN_B, 1)
    assert client.execute("transaction", commands=[["INCR", KEY_IN_B]]) is None
    client.call("WATCH", KEY_IN_B)
    transaction = client.send_request("transaction", commands=[["INCR", KEY_IN_A]])
    assert client.get_error_code(transaction) == "CROSSSLOT"
    assert client.call("GET", KEY_IN_A) is None


def test_a_blocking_call_on_another_shard_can_be_cancelled(client, shards):
    blocking_call = client.send("BLPOP", KEY_IN_B, 0)
    shards[1].get_leader().wait_for_blocked_calls()
    client.execute("cancel", target=blocking_call)
    assert client.get_error_code(blocking_call) == "cancelled"


def test_a_worker_serves_queues_in_several_shards_and_stops(client, shards):
    queues = [KEY_IN_A, KEY_IN_B, OTHER_KEY_IN_A]
    client.start_worker(concurrency=4, queues=queues)
    jobs = [(queue, client.add_job(f"echo {queue}", queue)) for queue in queues * 20]
    for queue, job in jobs:
        assert wait_for_job_result(client, queue, job) == queue.encode()
    assert len(client.get_events("started")) == len(jobs)
    client.process.terminate()
    assert client.wait_for_exit() == 0


def test_a_lease_on_another_shard_is_renewed_while_the_handler_spins(client, shards):
    client.start_worker(queues=[KEY_IN_A, KEY_IN_B])
    check_spinning_job_runs_once(client, shards[1].get_leader(), KEY_IN_B)


def test_a_pause_on_another_shard_stops_prefetched_jobs(client, shards, release_file):
    client.start_worker(queues=[KEY_IN_A, KEY_IN_B])
    command = ["QUEUE.PAUSE", KEY_IN_B]
    check_command_stops_prefetched_jobs(
        client, shards[1].get_leader(), release_file, command
    )


def test_an_isolated_job_excludes_the_jobs_of_other_shards(
    client, shards, release_file
):
    first, second = (shard.get_leader() for shard in shards)
    isolated_job = add_isolated_job(second, f"hold {release_file}", KEY_IN_B)
    client.start_worker(concurrency=4, queues=[KEY_IN_A, KEY_IN_B])
    client.wait_for_events("started", job=isolated_job)
    later_job = first.call("JOB.ADD", KEY_IN_A, "echo later", "ID", "later")
    wait_for_renewal(second, isolated_job, KEY_IN_B)
    assert not client.get_events("started", job=later_job)
    release_file.touch()
    assert first.wait_for_job(later_job, KEY_IN_A)["result"] == "later"
    assert second.get_job(isolated_job, KEY_IN_B)["result"] == "held"


def test_a_call_waits_until_slots_are_assigned(connect, tmp_path, cleanup):
    first, second = cleanup.enter_context(EtcdFixture(tmp_path)).start_shards(
        size=1, options=["--min-copies", 1], create=False
    )
    client = connect(first.url)
    client.call("PING")
    early_call = client.send("INCR", KEY_IN_B)
    wait_until(lambda: "errorstat_CLUSTERDOWN" in get_error_stats(first))
    connect(first.url).call("CLUSTER", "CREATE", "a", "b")
    assert client.get_result(early_call) == 1
    assert client.get_error_code(client.send("DBSIZE")) == "usage"
    assert second.get_leader().call("GET", KEY_IN_B) == "1"


def test_a_leadership_transfer_fails_no_call_and_keeps_subscriptions(client, shards):
    client.subscribe(channel="news")
    client.subscribe(shard_channel=KEY_IN_B)
    blocking_call = client.send("BLPOP", KEY_IN_B, 0)
    shards[1].get_leader().wait_for_blocked_calls()
    shards[1].transfer_leadership()
    assert client.call("RPUSH", KEY_IN_B, "item") == 1
    assert client.get_result(blocking_call) == [b"a", b"item"]
    wait_until(lambda: shards[1].get_leader().call("SPUBLISH", KEY_IN_B, "by slot"))
    client.wait_for_events("message", payload="by slot")
    shards[1].get_leader().call("PUBLISH", "news", "to all")
    client.wait_for_events("message", payload="to all")


def test_a_shard_without_a_leader_does_not_block_other_shards(client, shards):
    client.start_worker(queues=[KEY_IN_B, KEY_IN_A])
    assert (
        wait_for_job_result(client, KEY_IN_B, client.add_job("echo before", KEY_IN_B))
        == b"before"
    )
    shards[1].get_leader().wait_for_blocked_calls()
    leader, (replica, _) = shards[1].get_leader(), shards[1].get_replicas()
    with replica.suspend_process():  # The remaining node has no quorum.
        leader.kill()
        pending_add = client.send_request("add", queue=KEY_IN_B, payload="echo after")
        assert (
            wait_for_job_result(
                client, KEY_IN_A, client.add_job("echo still", KEY_IN_A)
            )
            == b"still"
        )
        assert not client.has_response(pending_add)
    assert (
        wait_for_job_result(client, KEY_IN_B, client.get_result(pending_add))
        == b"after"
    )
