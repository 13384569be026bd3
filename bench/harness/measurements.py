"""General measurements: CPU time, throughput, latency, memory and pauses."""

import time
from contextlib import ExitStack, closing
from dataclasses import dataclass

from bench.harness.client import Client
from bench.harness.environment import BenchEnvironment, BenchError
from bench.harness.load import Load
from bench.harness.rows import Measurement, Sample, Unit
from bench.harness.servers import Server

STABILIZATION_SECONDS = 0.3
PROBE_INTERVAL_SECONDS = 0.0005
MAX_IDLE_UTILIZATION = 0.15
DELETE_TIMEOUT_SECONDS = 60
IDLE_SECONDS = 2


@dataclass(frozen=True)
class CpuPerOperation(Measurement):
    load: Load
    is_repeatable = True
    slices_per_round = 4

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        stats = self.load.run(server, environment)
        return Sample(
            stats.server_cpu_ns / stats.operations,
            per_second=stats.operations / stats.elapsed_ns * 1e9,
            p99_ns=stats.p99_ns,
        )


@dataclass(frozen=True)
class Throughput(Measurement):
    load: Load
    unit = Unit.PER_SECOND
    is_repeatable = True

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        stats = self.load.run(server, environment)
        return Sample(
            stats.operations / stats.elapsed_ns * 1e9,
            cpu_ns=stats.server_cpu_ns / stats.operations,
            p99_ns=stats.p99_ns,
        )


@dataclass(frozen=True)
class MedianLatency(Measurement):
    load: Load
    is_repeatable = True

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        stats = self.load.run(server, environment)
        return Sample(stats.median_ns, p99_ns=stats.p99_ns)


@dataclass(frozen=True)
class P99Latency(Measurement):
    load: Load
    is_repeatable = True

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        return Sample(self.load.run(server, environment).p99_ns)


@dataclass(frozen=True)
class P99AndP999Latency(Measurement):
    """p99 latency, with p99.9 as the secondary metric."""

    load: Load
    is_repeatable = True

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        stats = self.load.run(server, environment)
        return Sample(stats.p99_ns, secondary=stats.p999_ns)


@dataclass(frozen=True)
class BytesPerItem(Measurement):
    """Growth in resident memory per item that `fill` adds."""

    fill: Load
    excluded_bytes: int = 0  # Subtracted from each item's size.
    unit = Unit.BYTES

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        time.sleep(STABILIZATION_SECONDS)
        before = server.get_resident_bytes()
        self.fill.run(server, environment)
        time.sleep(STABILIZATION_SECONDS)
        growth = server.get_resident_bytes() - before
        return Sample(
            growth / environment.scale_count(self.fill.keys) - self.excluded_bytes
        )


@dataclass(frozen=True)
class PauseWhileFilling(Measurement):
    """Maximum round-trip time of `fill`, which always has a batch in flight."""

    fill: Load

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        return Sample(self.fill.run(server, environment).max_ns)


def measure_max_ping_ns(probe: Client) -> int:
    """Returns the maximum PING latency over STABILIZATION_SECONDS."""
    max_ping_ns = 0
    deadline = time.monotonic() + STABILIZATION_SECONDS
    while time.monotonic() < deadline:
        start = time.monotonic_ns()
        probe.call("PING")
        max_ping_ns = max(max_ping_ns, time.monotonic_ns() - start)
        time.sleep(PROBE_INTERVAL_SECONDS)
    return max_ping_ns


@dataclass(frozen=True)
class PauseWhileDeleting(Measurement):
    """Maximum PING latency from DEL until half of the key's memory is freed and the
    server is idle, which includes background freeing."""

    key: str
    fill: Load

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        with closing(Client(server)) as probe, closing(Client(server)) as deleter:
            initial_bytes = probe.get_info_field("memory", "used_memory")
            self.fill.run(server, environment)
            filled_bytes = probe.get_info_field("memory", "used_memory")
            threshold_bytes = (initial_bytes + filled_bytes) / 2

            deleter.send(f"DEL {self.key}")
            max_ping_ns = 0
            deadline = time.monotonic() + DELETE_TIMEOUT_SECONDS
            while time.monotonic() < deadline:
                cpu_before = server.get_cpu_seconds()
                max_ping_ns = max(max_ping_ns, measure_max_ping_ns(probe))
                cpu_seconds = server.get_cpu_seconds() - cpu_before
                utilization = cpu_seconds / STABILIZATION_SECONDS
                is_idle = utilization < MAX_IDLE_UTILIZATION
                if (
                    is_idle
                    and probe.get_info_field("memory", "used_memory") <= threshold_bytes
                ):
                    if deleter.receive() != ["1"]:
                        raise BenchError(f"DEL {self.key} did not find the key")
                    return Sample(max_ping_ns)
        raise BenchError(
            f"{DELETE_TIMEOUT_SECONDS} s after DEL {self.key}, the server is not idle "
            f"or used_memory exceeds {threshold_bytes:.0f}"
        )


def _raise_maxclients(control: Client, count: int) -> None:
    limit = control.call("CONFIG GET maxclients")
    if limit and int(limit[1]) < count:
        control.call(f"CONFIG SET maxclients {count}")


@dataclass(frozen=True)
class IdleCpu(Measurement):
    """CPU utilization while `client_count` clients block on distinct keys."""

    client_count: int
    unit = Unit.PERCENT

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        count = environment.scale_count(self.client_count)
        with ExitStack() as stack:
            control = stack.enter_context(closing(Client(server)))
            _raise_maxclients(control, count + 1)
            for index in range(count):
                worker = stack.enter_context(closing(Client(server)))
                worker.call("PING")  # Prevents accept queue overflow.
                worker.send(f"BRPOP queue:{index} 600")
            time.sleep(STABILIZATION_SECONDS)

            before = server.get_cpu_seconds()
            time.sleep(IDLE_SECONDS)
            cpu_seconds = server.get_cpu_seconds() - before
            blocked_count = control.get_info_field("clients", "blocked_clients")
        if blocked_count != count:
            raise BenchError(f"blocked_clients is {blocked_count}, expected {count}")
        return Sample(100 * cpu_seconds / IDLE_SECONDS)
