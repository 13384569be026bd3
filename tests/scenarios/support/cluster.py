"""An etcd, and replica groups that use it. All processes listen on loopback."""

import os
from contextlib import ExitStack

import redis

from bench.harness.etcd import Etcd
from bench.harness.process import LOOPBACK
from tests.scenarios.support.server import ROOT, TIMEOUT_SECONDS, Server, wait_until

ETCD = os.environ.get("TROUPE_TEST_ETCD", ROOT / ".cache/peers/etcd/bin/etcd")


def create_etcd(directory):
    """Returns a single-member etcd with a short election timeout."""
    directory.mkdir()
    return Etcd(ETCD, directory, "--heartbeat-interval=20", "--election-timeout=200")


class Node(Server):
    """A member of a replica group. Its port and data survive a restart."""

    def __init__(self, directory, options):
        directory.mkdir()
        super().__init__(directory, ["--dir", "data", "--appendonly", "yes", *options])
        self.address = f"{LOOPBACK}:{self.port}"

    def get_replication_info(self):
        """Returns the fields of INFO replication, or {} if the node is down."""
        try:
            return self.call("INFO", "replication")
        except redis.ConnectionError:
            return {}

    def is_leader(self):
        fields = self.get_replication_info()
        return fields.get("role") == "master" and fields["group_status"] == "up"

    def _has_loaded(self):
        """Avoids PING, which blocks until the group has enough nodes."""
        return self.call("INFO", "persistence")["loading"] == 0


class ReplicaGroup:
    def __init__(self, name, nodes):
        self.name = name
        self.nodes = nodes
        self.url = "troupe://" + ",".join(node.address for node in nodes)

    def get_leader(self):
        """Waits for a node that serves as the leader."""
        return wait_until(lambda: next(filter(Node.is_leader, self.nodes), None))

    def get_replicas(self):
        leader = self.get_leader()
        return [node for node in self.nodes if node is not leader]

    def wait_for_sync(self, count=None):
        expected_count = count or len(self.nodes)
        wait_until(
            lambda: self.get_leader().get_replication_info().get("group_in_sync")
            == expected_count
        )

    def transfer_leadership(self):
        """Returns once another node is the leader."""
        self.wait_for_sync()
        self.get_leader().call("FAILOVER")

    def reset(self):
        """Restarts the nodes that are down, and deletes all keys."""
        for node in self.nodes:
            if not node.get_replication_info():
                node.start()
        self.wait_for_sync()
        self.get_leader().call("FLUSHALL")


class EtcdFixture(ExitStack):
    """Starts an etcd in `directory`, and groups on demand. `close` kills them all."""

    def __init__(self, directory):
        super().__init__()
        self._directory = directory
        self.etcd = create_etcd(directory / "etcd")
        self._start_process(self.etcd)

    def start_group(self, name="main", size=3, options=()):
        """Returns once all its nodes are in sync."""
        options = ["--etcd", self.etcd.url, "--shard", name, *options]
        nodes = [Node(self._directory / f"{name}-{n}", options) for n in range(size)]
        for node in nodes:
            self._start_process(node)
        group = ReplicaGroup(name, nodes)
        group.wait_for_sync()
        return group

    def start_rejected_node(self, name):
        """Starts a node of group `name` whose credentials the leader rejects."""
        options = ["--etcd", self.etcd.url, "--shard", name]
        options += ["--masteruser", "nobody", "--masterauth", "wrong"]
        node = Node(self._directory / f"{name}-rejected", options)
        self._start_process(node)
        wait_until(lambda: node.get_replication_info().get("master_link_error"))
        return node

    def start_shards(self, names=("a", "b"), size=3, options=(), create=True):
        """Starts groups in cluster mode, which divide the slots in order of `names`."""
        options = ["--cluster-enabled", "yes", *options]
        groups = [self.start_group(name, size, options) for name in names]
        if create:
            wait_until(lambda: _try_create_cluster(groups[0].get_leader(), names))
            for node in [node for group in groups for node in group.nodes]:
                wait_until(lambda: _is_cluster_ok(node))
        return groups

    def _start_process(self, process):
        self.callback(process.kill)
        process.start()


def _call_raw(node, *command):
    """Returns the reply without redis-py's command-specific parsing."""
    connection = redis.Connection(LOOPBACK, node.port, socket_timeout=TIMEOUT_SECONDS)
    try:
        connection.send_command(*command)
        return connection.read_response()
    finally:
        connection.disconnect()


def _try_create_cluster(node, names):
    try:
        return _call_raw(node, "CLUSTER", "CREATE", *names)
    except redis.ResponseError as error:
        if "no leader" not in str(error):
            raise


def _is_cluster_ok(node):
    return b"cluster_state:ok" in _call_raw(node, "CLUSTER", "INFO")
