"""An etcd process on loopback, for benchmarks and tests of replica groups."""

from pathlib import Path

from bench.harness.process import LOOPBACK, Process, free_port


class Etcd(Process):
    """A single-member cluster. Its port and data persist across `kill` and `start`."""

    def __init__(self, program: Path, directory: Path, *options: str) -> None:
        port, peer_url = free_port(), f"http://{LOOPBACK}:{free_port()}"
        self.url = f"http://{LOOPBACK}:{port}"
        command = [
            str(program),
            "--data-dir=data",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            *options,
        ]
        super().__init__(command, directory, port)
