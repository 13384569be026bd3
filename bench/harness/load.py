"""Runs troupe-load."""

import json
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from bench.harness.environment import BenchEnvironment, BenchError, run_program
from bench.harness.servers import Server, ServerKind

MAX_BACKGROUND_SECONDS = 120


@dataclass(frozen=True)
class LoadStats:
    operations: int
    reply_bytes: int
    elapsed_ns: int
    server_cpu_ns: int
    median_ns: int
    p99_ns: int
    p999_ns: int
    max_ns: int
    next_serial: int


@dataclass(frozen=True)
class Load:
    arguments: tuple[str, ...]  # The subcommand and its arguments.
    keys: int = 1_000_000
    connections: int = 50
    depth: int = 64
    value_bytes: int = 64
    warm_up_fraction: float = 0.2  # Relative to the round duration.
    duration_factor: float = 1  # Multiplies the round duration.
    # Overrides `arguments` for specific server kinds.
    variants: Mapping[ServerKind, tuple[str, ...]] = field(default_factory=dict)

    def _get_command(
        self, server: Server, environment: BenchEnvironment, seconds: float
    ) -> list[str]:
        options = {
            "port": server.port,
            "pid": server.pid,
            "first-serial": server.next_serial,
            "keys": environment.scale_count(self.keys),
            "connections": self.connections,
            "depth": self.depth,
            "value-bytes": self.value_bytes,
            "seconds": seconds,
            "warm-up": environment.seconds * self.warm_up_fraction,
        }
        return [
            str(environment.build / "troupe-load"),
            *(f"--{name}={value}" for name, value in options.items()),
            *self.variants.get(server.kind, self.arguments),
            *(["--nats"] if server.kind is ServerKind.NATS else []),
        ]

    def run(self, server: Server, environment: BenchEnvironment) -> LoadStats:
        command = self._get_command(
            server, environment, environment.seconds * self.duration_factor
        )
        stats = LoadStats(**json.loads(run_program(command)))
        server.next_serial = stats.next_serial
        return stats

    @contextmanager
    def run_in_background(
        self, server: Server, environment: BenchEnvironment
    ) -> Iterator[None]:
        """Runs the load during the `with` block. Raises if it exits early."""
        command = self._get_command(server, environment, MAX_BACKGROUND_SECONDS)
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as load:
            try:
                yield
                if load.poll() is not None:
                    raise BenchError(
                        f"troupe-load exited early: {load.communicate()[1].strip()}"
                    )
            finally:
                load.kill()


def make_pipeline(*steps: str, **load_options: int) -> Load:
    """Repeats `steps`, each 'COMMAND -> REPLY', on random keys."""
    return Load(("pipeline", *steps), variants={}, **load_options)


def make_fill(*steps: str, **load_options: int) -> Load:
    """Runs `steps` once per key. Two connections saturate the server without adding
    significant queueing delay or buffer memory."""
    return Load(
        ("pipeline", "--fill", *steps), connections=2, variants={}, **load_options
    )
