"""Starts and measures replica groups. All nodes share the server's core."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bench.harness.client import Client
from bench.harness.environment import BenchEnvironment, BenchError
from bench.harness.etcd import Etcd
from bench.harness.process import LOOPBACK, START_TIMEOUT_SECONDS
from bench.harness.rows import Measurement, Sample
from bench.harness.servers import Server, ServerKind, Storage, run_server


def _wait_for_server(
    servers: list[Server], predicate: Callable[[Client], bool]
) -> Server:
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        for server in servers:
            with closing(Client(server)) as client, suppress(BenchError):
                if predicate(client):
                    return server
        time.sleep(0.02)
    raise BenchError(
        f"no node became ready as the leader within {START_TIMEOUT_SECONDS} s"
    )


def _wait_until_in_sync(leader: Server) -> None:
    node_count = len(leader.replicas) + 1
    _wait_for_server(
        [leader],
        lambda client: client.get_info_field("all", "group_in_sync") == node_count,
    )


@contextmanager
def _run_etcd(environment: BenchEnvironment) -> Iterator[str]:
    program = environment.peers / "etcd/bin/etcd"
    if not program.exists():
        raise BenchError(f"etcd not found at {program}; set --peers")
    with tempfile.TemporaryDirectory(
        prefix="troupe-bench-", dir=environment.data
    ) as directory:
        etcd = Etcd(program, Path(directory))
        try:
            etcd.start()
            yield etcd.url
        finally:
            etcd.kill()


@contextmanager
def run_replica_group(
    kind: ServerKind,
    program: Path,
    storage: Storage,
    replica_count: int,
    environment: BenchEnvironment,
) -> Iterator[Server]:
    """Starts a group and yields its leader once every replica has synced a write."""
    with ExitStack() as stack:

        def start_node(*options: object) -> Server:
            return stack.enter_context(
                run_server(kind, program, storage, environment, options)
            )

        if kind is ServerKind.TROUPE:
            url = stack.enter_context(_run_etcd(environment))
            nodes = [
                start_node("--etcd", url, "--shard", "a")
                for _ in range(replica_count + 1)
            ]
        else:
            nodes = [start_node("--repl-diskless-sync-delay", 0)]
            replica_options = ("--replicaof", LOOPBACK, nodes[0].port)
            nodes += [start_node(*replica_options) for _ in range(replica_count)]

        def is_synced_leader(client: Client) -> bool:
            client.call("SET ready 1")
            reply = client.call(f"WAITAOF 1 {replica_count} 200")
            return reply == ["1", str(replica_count)]

        leader = _wait_for_server(nodes, is_synced_leader)
        leader.replicas = [node for node in nodes if node is not leader]
        yield leader


class FailoverTime(Measurement):
    """Time from killing the leader until another node acknowledges a write."""

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        _wait_until_in_sync(server)
        start = time.monotonic_ns()
        server.process.kill()
        _wait_for_server(
            server.replicas, lambda client: client.call("SET k v") == ["OK"]
        )
        return Sample(time.monotonic_ns() - start)


@dataclass(frozen=True)
class LeadershipTransferTime(Measurement):
    """Latency of FAILOVER, which replies once the new leader accepts commands."""

    job_count: int  # The number of blocked jobs, and also of active jobs.

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        batch_size = 1000
        script = (
            f"for i = 1, {batch_size} do "
            "local id = redis.call('JOB.ADD', 'parents', 'x', 'LEASE', 3600000) "
            "redis.call('JOB.ADD', 'children', 'x', 'AFTER', 'parents', id) "
            "redis.call('JOB.TAKE', 'QUEUES', 'parents') end return 1"
        )
        with closing(Client(server)) as client:
            for _ in range(0, environment.scale_count(self.job_count), batch_size):
                client.call(f'EVAL "{script}" 0')
            _wait_until_in_sync(server)
            start = time.monotonic_ns()
            client.call("FAILOVER")
            return Sample(time.monotonic_ns() - start)
