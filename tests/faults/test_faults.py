"""Checks a replica group's guarantees under load during a sequence of faults."""

import os
import random
import socket
import time
from collections import Counter
from contextlib import closing

import pytest

from tests.faults import checks, faults
from tests.faults.cluster import FaultCluster
from tests.faults.history import Outcome, select_operations
from tests.faults.network import Network
from tests.faults.workload import CALL_TIMEOUT_SECONDS, Workload, drain_and_read_all

LONG_RUN_ROUNDS = 2
MAX_OUTAGE_SECONDS = 4
OVERLAPS_PER_ROUND = 5
TRANSFER_COUNT = 10

long_run = pytest.mark.skipif(
    not os.environ.get("TROUPE_TEST_LONG"), reason="set TROUPE_TEST_LONG=1, as root"
)


class FaultRun:
    def __init__(self, cluster, seed):
        self._cluster = cluster
        self.group = cluster.group
        self._rng = random.Random(seed)
        self.history = []
        addresses = [node.address for node in cluster.nodes]
        self.workload = Workload(self.history, addresses, seed)

    def run_round(self, tolerated, outages, overlap_count=0):
        names = [*tolerated, *outages, *["overlapping faults"] * overlap_count]
        for name in self._rng.sample(names, len(names)):
            self.workload.wait_for_writes()
            roles = faults.NodesByRole(self._cluster, self._rng)
            print(
                f"{time.monotonic():.3f} {name}; {roles.leader.name} is the leader",
                end="",
            )
            if name in tolerated:
                self._run_tolerated_fault(tolerated[name](roles))
            elif name in outages:
                self._run_outage([outages[name](roles)])
            else:
                self._run_outage(
                    list(faults.generate_overlapping_faults(self._cluster, self._rng))
                )
            print(flush=True)
            self.workload.wait_for_writes()
            self.group.wait_for_sync()

    def drain_and_verify(self):
        history, group = self.history, self.group
        drain_and_read_all(history, [node.address for node in group.nodes])
        for node in group.get_replicas() + [group.get_leader()]:
            node.stop()
        print(dict(Counter(op.outcome.value for op in history)))
        writes = select_operations(history, *checks.WRITE_KINDS, "cas")
        print(dict(Counter(op.kind for op in writes)))
        print(len(checks.get_replica_reads(history)), "reads on replicas")
        print(checks.count_leader_changes(history), "leader changes")
        assert [*checks.check_safety(history), *checks.check_coverage(history)] == []

    def save_history(self, directory):
        (directory / "history").write_text("\n".join(map(repr, self.history)))

    def _run_tolerated_fault(self, fault):
        with fault:
            start = time.monotonic()
            self.workload.wait_for_writes(count=1)
            print(f"; writes resume in {time.monotonic() - start:.1f} s", end="")
            self.workload.wait_for_writes(count=20)

    def _run_outage(self, injectors):
        """Starts the faults and ends them in a random order, with random delays."""
        for fault in injectors:
            fault.__enter__()
            time.sleep(self._rng.uniform(0, MAX_OUTAGE_SECONDS))
        for fault in self._rng.sample(injectors, len(injectors)):
            time.sleep(self._rng.uniform(0, 1))
            fault.__exit__(None, None, None)


@pytest.fixture
def start_run(tmp_path, seed):
    with FaultCluster() as cluster:

        def start(network=None):
            cluster.start(tmp_path, network)
            run = FaultRun(cluster, seed)
            cluster.callback(run.save_history, tmp_path)
            return run

        yield start


@pytest.fixture
def network():
    with Network() as network, network.hub.enter_namespace():
        yield network


def test_kills_and_pauses_lose_no_data(start_run):
    run = start_run()
    with run.workload:
        run.run_round(faults.TOLERATED_FAULTS, faults.OUTAGES)
    run.drain_and_verify()


def test_a_command_disconnected_by_a_leadership_transfer_is_not_executed(start_run):
    run = start_run()
    with run.workload:
        for _ in range(TRANSFER_COUNT):
            with faults.transfer_leadership(run.group):
                run.workload.wait_for_writes()
    unknown = select_operations(
        run.history, *checks.WRITE_KINDS, "cas", outcome=Outcome.UNKNOWN
    )
    disconnected = [op for op in unknown if op.end - op.start < CALL_TIMEOUT_SECONDS]
    assert disconnected
    for op in disconnected:
        op.outcome = Outcome.REJECTED
    run.drain_and_verify()


@long_run
def test_a_one_way_partition_drops_packets_until_it_is_healed(network):
    def open_socket(host):
        with host.enter_namespace():
            udp_socket = socket.socket(type=socket.SOCK_DGRAM)
        udp_socket.bind((host.address, 0))
        udp_socket.settimeout(10)
        return closing(udp_socket)

    host_a, host_b = network.add_host(), network.add_host()
    with open_socket(host_a) as socket_a, open_socket(host_b) as socket_b:
        with host_a.drop_packets_to(host_b):
            socket_a.sendto(b"lost", socket_b.getsockname())
            socket_b.sendto(b"back", socket_a.getsockname())
            assert socket_a.recv(16) == b"back"
        socket_a.sendto(b"healed", socket_b.getsockname())
        assert socket_b.recv(16) == b"healed"


@long_run
def test_partitions_and_overlapping_faults_lose_no_data(network, start_run):
    run = start_run(network)
    with run.workload:
        for _ in range(LONG_RUN_ROUNDS):
            run.run_round(
                faults.TOLERATED_FAULTS | faults.TOLERATED_NETWORK_FAULTS,
                faults.OUTAGES | faults.NETWORK_OUTAGES,
                OVERLAPS_PER_ROUND,
            )
    run.drain_and_verify()
