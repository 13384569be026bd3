"""Fault injectors. Each is a context manager whose fault lasts until it exits."""

import os
import shutil
import signal
from contextlib import ExitStack, contextmanager, suppress
from itertools import product

import redis

from tests.scenarios.support.server import wait_until


@contextmanager
def kill_processes(*processes):
    for process in processes:
        process.kill()
    yield
    for process in processes:
        process.start()


@contextmanager
def pause_processes(*processes):
    for process in processes:
        os.kill(process.pid, signal.SIGSTOP)
    yield
    for process in processes:
        os.kill(process.pid, signal.SIGCONT)


@contextmanager
def stop_node(node):
    node.stop()
    yield
    node.start()


@contextmanager
def erase_disk(node):
    with kill_processes(node):
        shutil.rmtree(node.data_directory)
        yield


@contextmanager
def transfer_leadership(group):
    def try_failover():
        # FAILOVER fails until etcd is reachable.
        with suppress(redis.ResponseError):
            return group.get_leader().call("FAILOVER")

    wait_until(try_failover)
    yield


@contextmanager
def combine_faults(*faults):
    with ExitStack() as stack:
        for fault in faults:
            stack.enter_context(fault)
        yield


def drop_packets(senders, receivers):
    return combine_faults(
        *(
            sender.host.drop_packets_to(receiver.host)
            for sender, receiver in product(senders, receivers)
        )
    )


def partition_network(side_a, side_b):
    return combine_faults(drop_packets(side_a, side_b), drop_packets(side_b, side_a))


class NodesByRole:
    """The cluster's processes by current role, in random order."""

    def __init__(self, cluster, rng):
        self.group = cluster.group
        self.leader = cluster.group.get_leader()
        self.replicas = [node for node in cluster.nodes if node is not self.leader]
        rng.shuffle(self.replicas)
        self.replica = self.replicas[0]
        self.etcd = rng.sample(cluster.etcd, len(cluster.etcd))


# Writes must resume while one of these faults is active.
TOLERATED_FAULTS = {
    "kill the leader": lambda roles: kill_processes(roles.leader),
    "pause the leader": lambda roles: pause_processes(roles.leader),
    "stop the leader": lambda roles: stop_node(roles.leader),
    "erase the leader's disk": lambda roles: erase_disk(roles.leader),
    "transfer leadership": lambda roles: transfer_leadership(roles.group),
    "kill a replica": lambda roles: kill_processes(roles.replica),
    "pause a replica": lambda roles: pause_processes(roles.replica),
    "kill etcd": lambda roles: kill_processes(*roles.etcd),
    "pause etcd": lambda roles: pause_processes(*roles.etcd),
}
TOLERATED_NETWORK_FAULTS = {
    "isolate the leader": lambda roles: partition_network(
        [roles.leader], roles.replicas + roles.etcd
    ),
    "isolate a replica": lambda roles: partition_network(
        [roles.replica], [roles.leader, roles.replicas[1]]
    ),
    "partition the leader from its replicas": lambda roles: partition_network(
        [roles.leader], roles.replicas
    ),
    "partition the leader from one replica": lambda roles: partition_network(
        [roles.leader], [roles.replica]
    ),
    "partition the leader from etcd": lambda roles: partition_network(
        [roles.leader], roles.etcd
    ),
    "drop packets from the leader": lambda roles: drop_packets(
        [roles.leader], roles.replicas
    ),
    "drop packets to the leader": lambda roles: drop_packets(
        roles.replicas, [roles.leader]
    ),
    "drop packets from a replica": lambda roles: drop_packets(
        [roles.replica], [roles.leader]
    ),
    "kill the leader and an etcd member": lambda roles: kill_processes(
        roles.leader, roles.etcd[0]
    ),
    "isolate the leader with one etcd member": lambda roles: partition_network(
        [roles.leader, roles.etcd[0]], roles.replicas + roles.etcd[1:]
    ),
}

# The group may be unavailable while one of these faults is active.
OUTAGES = {
    "kill every node": lambda roles: kill_processes(roles.leader, *roles.replicas),
    "kill the leader and pause etcd": lambda roles: combine_faults(
        pause_processes(*roles.etcd), kill_processes(roles.leader)
    ),
}
NETWORK_OUTAGES = {
    "isolate the leader with one replica": lambda roles: partition_network(
        [roles.leader, roles.replica], [roles.replicas[1], *roles.etcd]
    ),
    "drop packets from etcd and pause the leader": lambda roles: combine_faults(
        drop_packets(roles.etcd, [roles.leader, *roles.replicas]),
        pause_processes(roles.leader),
    ),
}


def generate_overlapping_faults(cluster, rng):
    """Yields one fault per node, independent of roles, so that they can overlap."""
    for node in rng.sample(cluster.nodes, len(cluster.nodes)):
        others = [other for other in cluster.nodes + cluster.etcd if other is not node]
        targets = rng.sample(others, rng.randint(2, len(others)))
        yield rng.choice(
            [
                kill_processes(node),
                pause_processes(node),
                drop_packets([node], targets),
                drop_packets(targets, [node]),
            ]
        )
