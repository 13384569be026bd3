"""A three-node replica group and its etcd, on loopback or in network namespaces."""

from contextlib import ExitStack, nullcontext

from bench.harness.process import LOOPBACK, Process
from tests.scenarios.support.cluster import ETCD, Node, ReplicaGroup, create_etcd

NODE_COUNT = 3
ETCD_PORT, ETCD_PEER_PORT = 2379, 2380


class GroupMember(Node):
    """A node that the test queries from within its namespace, bypassing partitions."""

    def __init__(self, directory, etcd_urls, host=None):
        options = ["--etcd", ",".join(etcd_urls), "--shard", "main"]
        options += ["--logfile", directory / "log"]
        # Small limits, so that replica catch-up also uses the log files and snapshots.
        options += ["--repl-backlog-size", 1 << 16]
        options += ["--auto-aof-rewrite-min-size", 1 << 18]
        if host:
            options += ["--bind", host.address, LOOPBACK, "--protected-mode", "no"]
        super().__init__(directory, options)
        self.name, self.host = directory.name, host
        self.data_directory = directory / "data"
        self._enter_namespace = host.enter_namespace if host else nullcontext
        self.address = f"{host.address if host else LOOPBACK}:{self.port}"

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        with self._enter_namespace():
            super().start()

    def call(self, *command):
        with self._enter_namespace():
            return super().call(*command)


class EtcdMember(Process):
    def __init__(self, directory, host, hosts):
        directory.mkdir()
        self.host, self.url = host, f"http://{host.address}:{ETCD_PORT}"
        peers = {
            peer.address: f"http://{peer.address}:{ETCD_PEER_PORT}" for peer in hosts
        }
        command = [
            str(ETCD),
            f"--name={host.address}",
            f"--listen-client-urls=http://0.0.0.0:{ETCD_PORT}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={peers[host.address]}",
            f"--initial-advertise-peer-urls={peers[host.address]}",
            f"--initial-cluster={','.join(map('='.join, peers.items()))}",
        ]
        super().__init__(command, directory, ETCD_PORT)

    def start(self):
        with self.host.enter_namespace():
            super().start()


class FaultCluster(ExitStack):
    """Kills every process on exit."""

    def start(self, directory, network=None):
        if network:
            hosts = [network.add_host() for _ in range(NODE_COUNT)]
            self.etcd = [
                EtcdMember(directory / host.address, host, hosts) for host in hosts
            ]
        else:
            self.etcd = [create_etcd(directory / "etcd")]
        urls = [member.url for member in self.etcd]
        self.nodes = [
            GroupMember(
                directory / f"node-{index}", urls, network and network.add_host()
            )
            for index in range(NODE_COUNT)
        ]
        for process in self.etcd + self.nodes:
            self.callback(process.kill)
            process.start()
        self.group = ReplicaGroup("main", self.nodes)
        self.group.wait_for_sync()
