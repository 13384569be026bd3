"""A client finds a group's leader, and follows failovers and leadership transfers."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bench.harness.process import LOOPBACK
from tests.scenarios.support.jobs import (
    LEASE_MS,
    WARM_UP_PAYLOADS,
    add_isolated_job,
    add_jobs,
    check_command_stops_prefetched_jobs,
    wait_for_renewal,
)
from tests.scenarios.support.proxy import Proxy
from tests.scenarios.support.server import wait_until

pytestmark = pytest.mark.etcd


@pytest.fixture(scope="module")
def shared_group(etcd_fixture):
    return etcd_fixture.start_group(options=["--failover-timeout", 2000])


@pytest.fixture
def group(shared_group):
    shared_group.reset()
    return shared_group


@pytest.fixture
def client(connect, group):
    return connect(group.url)


def wait_for_subscriber(group, client, text):
    wait_until(lambda: group.get_leader().call("PUBLISH", "news", text))
    client.wait_for_events("message", payload=text)


def test_the_leader_is_discovered_from_a_replica_after_an_unreachable_host(
    connect, group, cleanup
):
    unreachable_socket = cleanup.enter_context(socket.socket())
    unreachable_socket.bind((LOOPBACK, 0))
    unreachable_port = unreachable_socket.getsockname()[1]
    hosts = f"{LOOPBACK}:{unreachable_port},{group.get_replicas()[0].address}"
    client = connect(f"troupe://{hosts}")
    assert client.call("INCR", "n") == 1
    assert group.get_leader().call("GET", "n") == "1"
    assert client.call("DBSIZE") == 1  # One shard, so a keyless command is accepted.


def test_a_direct_url_stays_connected_to_a_replica(connect, group):
    group.get_leader().call("SET", "a", "value")
    client = connect(f"{group.get_replicas()[0].url}?direct=yes")
    assert client.call("GET", "a") == b"value"
    assert client.get_error_code(client.send("SET", "a", "other")) == "READONLY"


def test_a_leadership_transfer_fails_no_call_and_preserves_order(client, group):
    client.call("PING")
    blocking_call = client.send("BLPOP", "list", 0)
    round_count = 0
    with ThreadPoolExecutor() as pool:
        transfers = pool.submit(lambda: [group.transfer_leadership() for _ in range(2)])
        while not transfers.done():
            writes, reads, adds = [], [], []
            for _ in range(20):
                writes.append(client.send("INCR", "n"))
                reads.append(client.send("GET", "n"))
                adds.append(client.send_request("add", queue="q", payload="x"))
            expected_counts = list(range(20 * round_count + 1, 20 * round_count + 21))
            assert [client.get_result(write) for write in writes] == expected_counts
            assert [int(client.get_result(read)) for read in reads] == expected_counts
            assert len({client.get_result(add) for add in adds}) == 20
            round_count += 1
        transfers.result()
    assert group.get_leader().get_stats()["ready"] == 20 * round_count
    client.call("RPUSH", "list", "item")
    assert client.get_result(blocking_call) == [b"list", b"item"]


@pytest.mark.parametrize(
    "driver_request",
    [
        {"op": "call", "command": ["EVAL", "return {redis.call('INCR', 'n')}", 0]},
        {"op": "transaction", "commands": [["INCR", "n"]]},
    ],
    ids=["script", "transaction"],
)
def test_a_rejected_call_is_retried_on_the_new_leader(client, group, driver_request):
    client.call("PING")
    group.transfer_leadership()
    assert client.get_result(client.send_request(**driver_request)) == [1]


def test_publish_reaches_the_new_leader_after_a_transfer(client, connect, group):
    next_leader = group.get_replicas()[0]
    connect(f"{next_leader.url}?direct=yes").subscribe(channel="news")
    client.call("PING")
    group.get_leader().call("FAILOVER", "TO", LOOPBACK, next_leader.port)
    assert client.call("PUBLISH", "news", "not lost") == 1


@pytest.mark.parametrize(
    "message",
    [
        "READONLY from the script",
        "READONLY You can't write against a read only replica.",
    ],
    ids=["custom text", "server text"],
)
def test_a_script_that_returns_a_readonly_error_is_not_resent(client, message):
    script = "redis.call('INCR', 'n') return redis.error_reply(ARGV[1])"
    assert client.get_error_code(client.send("EVAL", script, 0, message)) == "READONLY"
    assert client.call("GET", "n") == b"1"


def test_a_watch_is_lost_in_a_leadership_transfer(client, group):
    client.call("WATCH", "a")
    group.transfer_leadership()
    transaction = client.send_request("transaction", commands=[["INCR", "a"]])
    assert client.get_error_code(transaction) == "connection"
    assert client.call("GET", "a") is None


def test_a_worker_and_a_subscriber_survive_a_leadership_transfer(
    client, group, release_file
):
    client.subscribe(channel="news")
    running_job = client.add_job(f"hold {release_file}")
    client.start_worker(concurrency=2)
    client.wait_for_events("started", job=running_job)
    group.transfer_leadership()
    wait_for_subscriber(group, client, "after transfer")
    assert (
        group.get_leader().wait_for_job(client.add_job("echo next"))["result"] == "next"
    )
    release_file.touch()
    assert group.get_leader().wait_for_job(running_job)["result"] == "held"
    assert len(client.get_events("started", job=running_job)) == 1


def test_renewal_follows_a_leadership_transfer_while_the_handler_spins(client, group):
    job = client.add_job("spin 6000", lease=2 * LEASE_MS)
    client.start_worker()
    client.wait_for_events("started", job=job)
    group.transfer_leadership()
    final_job = group.get_leader().wait_for_job(job)
    assert (final_job["result"], final_job["lost"]) == ("spun", 0)
    assert len(client.get_events("started")) == 1


def test_a_pause_stops_prefetched_jobs_after_a_leadership_transfer(
    client, group, release_file
):
    client.start_worker()
    group.get_leader().wait_for_job(add_jobs(group.get_leader(), WARM_UP_PAYLOADS)[-1])
    group.transfer_leadership()
    command = ["QUEUE.PAUSE", "q"]
    check_command_stops_prefetched_jobs(
        client, group.get_leader(), release_file, command
    )


def test_an_isolated_job_starts_on_the_new_leader(client, group, release_file):
    isolated_job = add_isolated_job(group.get_leader(), "echo alone")
    running_job = client.add_job(f"hold {release_file}", priority=1)
    client.start_worker(concurrency=2)
    client.wait_for_events("started", job=running_job)
    wait_until(lambda: group.get_leader().get_job(isolated_job)["state"] == "active")
    group.transfer_leadership()
    assert not client.get_events("started", job=isolated_job)
    release_file.touch()
    assert group.get_leader().wait_for_job(isolated_job)["result"] == "alone"


def test_a_stuck_unique_job_keeps_its_lease_in_a_leadership_transfer(
    client, group, release_file
):
    job = client.add_job(
        f"ignore {release_file}", timeout=300, unique="key", backoff=[1, 1]
    )
    client.start_worker(concurrency=2)
    wait_until(lambda: client.execute("stuck") == [job])
    group.transfer_leadership()
    wait_for_renewal(group.get_leader(), job)
    release_file.touch()
    assert group.get_leader().wait_for_job(job)["result"] == "held"
    assert len(client.get_events("started")) == 1


def test_calls_workers_and_subscribers_survive_a_leader_crash(
    connect, group, release_file
):
    leader = group.get_leader()
    client = connect(f"{leader.url}/3")  # It must discover the other nodes.
    client.subscribe(channel="news")
    running_job = client.add_job(f"hold {release_file}")
    client.start_worker(concurrency=2)
    client.wait_for_events("started", job=running_job)
    leader.kill()
    release_file.touch()
    later_job = client.add_job("echo later")
    assert client.call("JOB.WAIT", "q", later_job, 0)[b"result"] == b"later"
    assert client.call("JOB.WAIT", "q", running_job, 0)[b"result"] == b"held"
    assert len(client.get_events("started", job=running_job)) == 1
    assert group.get_leader().call("DBSIZE") == 0
    wait_for_subscriber(group, client, "after failover")


def test_replies_lost_in_a_leader_crash_cause_no_duplicate_writes(
    connect, group, cleanup
):
    leader = group.get_leader()
    proxy = cleanup.enter_context(closing(Proxy(leader.port)))
    client = connect(proxy.url)
    client.call("PING")
    proxy.pause_replies()
    non_idempotent_call = client.send("INCR", "n")
    read = client.send("GET", "n")
    adds = [client.send_request("add", queue="q", payload=str(n)) for n in range(100)]
    wait_until(lambda: leader.get_stats()["ready"] == 100)
    leader.kill()
    proxy.close_connections()
    assert client.get_error_code(non_idempotent_call) == "unknown"
    assert client.get_result(read) == b"1"
    assert len({client.get_result(add) for add in adds}) == 100
    assert group.get_leader().get_stats()["ready"] == 100


def test_idle_clients_fail_over_from_a_frozen_leader(client, connect, group):
    idle_client = connect(group.url)
    idle_client.subscribe(channel="news")
    idle_client.start_worker()
    client.call("PING")
    leader = group.get_leader()
    leader.wait_for_blocked_calls()
    with leader.suspend_process():
        job = client.add_job("echo elsewhere")
        assert client.call("JOB.WAIT", "q", job, 0)[b"result"] == b"elsewhere"
        wait_until(lambda: client.call("PUBLISH", "news", "after failover"))
        idle_client.wait_for_events("message", payload="after failover")
    assert client.call("QUEUE.STATS", "q")[b"done"] == 1
