"""Tests that the checkers detect a premature acknowledgement on real servers.

An asynchronous replica receives a write only after its leader has acknowledged it. A
proxy delays the replication stream, the leader is killed, and the replica is promoted
manually.
"""

from contextlib import ExitStack, closing

import pytest

from bench.harness.process import LOOPBACK
from tests.faults import checks
from tests.faults.client import QUEUE
from tests.faults.linearizability import NOT_LINEARIZABLE
from tests.faults.workload import Workload, drain_and_read_all
from tests.scenarios.support.cluster import Node
from tests.scenarios.support.proxy import Proxy
from tests.scenarios.support.server import wait_until

JOBS_AT_RISK = 10


@pytest.fixture
def find_violated_rules(tmp_path, seed):
    def run_failover(acknowledge_early):
        leader = start_node("leader")
        proxy = stack.enter_context(closing(Proxy(leader.port)))
        replica = start_node(
            "replica", "--replicaof", LOOPBACK, proxy.url.split(":")[-1]
        )
        history = []
        with Workload(history, [leader.address], seed) as workload:
            workload.wait_for_writes()
            leader.call("QUEUE.PAUSE", QUEUE)
            wait_until(
                lambda: replica.get_replication_info()["master_link_status"] == "up"
            )
            wait_until(lambda: replica.get_stats(QUEUE)["ready"] >= JOBS_AT_RISK)
            if acknowledge_early:
                proxy.pause_replies()
            leader.call("QUEUE.RESUME", QUEUE)
            workload.wait_for_writes(count=2 * JOBS_AT_RISK)
        if not acknowledge_early:
            leader.call("SET", "sync-marker", 1)
            wait_until(lambda: replica.call("GET", "sync-marker"))
        leader.kill()
        replica.call("REPLICAOF", "NO", "ONE")
        replica.call("QUEUE.RESUME", QUEUE)
        drain_and_read_all(history, [replica.address])
        return {violation.rule for violation in checks.check_safety(history)}

    def start_node(name, *options):
        node = Node(tmp_path / name, options)
        stack.callback(node.kill)
        node.start()
        return node

    with ExitStack() as stack:
        yield run_failover


def test_an_acknowledgement_before_replication_is_detected(find_violated_rules):
    expected = {
        checks.LOST_WRITE,
        checks.LOST_JOB,
        checks.DUPLICATE_ACK,
        NOT_LINEARIZABLE,
    }
    assert find_violated_rules(acknowledge_early=True) >= expected


def test_no_violation_is_reported_if_the_replica_is_in_sync(find_violated_rules):
    assert find_violated_rules(acknowledge_early=False) == set()
