"""ioredis, BullMQ and redis-py find the new leader after FAILOVER or a crash."""

import subprocess
import sys
from pathlib import Path

from bench.harness.framework_measurements import get_interpreter_command
from tests.frameworks.fixtures import FrameworkTest
from tests.scenarios.support.cluster import EtcdFixture

PROGRAM = Path(__file__).with_name("failover_run.js")
NODE_COMMAND = [
    *get_interpreter_command(PROGRAM, Path(".cache/peers").absolute()),
    PROGRAM,
]
CLIENT_COMMANDS = {
    "ioredis": [*NODE_COMMAND, "ioredis"],
    "BullMQ": [*NODE_COMMAND, "bullmq"],
    "redis-py": [sys.executable, PROGRAM.with_suffix(".py")],
}


class FailoverTest(FrameworkTest):
    def setUp(self):
        super().setUp()
        self.etcd_fixture = self.enterContext(EtcdFixture(self.directory))

    def test_sentinel_clients_lose_no_writes(self):
        self.run_clients("sentinel", [self.etcd_fixture.start_group()])

    def test_cluster_clients_lose_no_writes(self):
        self.run_clients("cluster", self.etcd_fixture.start_shards())

    def run_clients(self, mode, groups):
        ports = [str(node.port) for group in groups for node in group.nodes]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        clients = {
            name: self.spawn_process([*command, mode, *ports], **pipes)
            for name, command in CLIENT_COMMANDS.items()
        }
        self.wait_for_writes(clients)

        for group in groups:
            group.transfer_leadership()
        self.wait_for_writes(clients)

        for group in groups:
            group.wait_for_sync()
        for leader in [group.get_leader() for group in groups]:
            leader.kill()
        self.wait_for_writes(clients)

        for name, client in clients.items():
            client.stdin.close()
            self.assertEqual(client.wait(), 0, name)

    def wait_for_writes(self, clients):
        for client in clients.values():
            print(file=client.stdin, flush=True)
        for name, client in clients.items():
            self.assertEqual(client.stdout.readline(), "written\n", name)
