"""Measurements of slow fsyncs, snapshots and restarts."""

import math
import time
from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass

from bench.harness.client import Client, LoadingError
from bench.harness.environment import (
    PROGRAM_TIMEOUT_SECONDS,
    BenchEnvironment,
    BenchError,
)
from bench.harness.load import Load
from bench.harness.measurements import (
    PROBE_INTERVAL_SECONDS,
    STABILIZATION_SECONDS,
    measure_max_ping_ns,
)
from bench.harness.rows import Measurement, Sample
from bench.harness.servers import Server

SLOW_SYNC_SECONDS = 0.01  # Equals `sync_time` in slow_sync/slow_sync.cpp.
PROBE_DURATION_FACTOR = 2.5
POLL_INTERVAL_SECONDS = 0.02


def compute_corrected_p99(round_trips: list[float], interval: float) -> float:
    """Returns the p99 of requests scheduled every `interval`, corrected for coordinated
    omission: a stall adds a sample for each request that it delayed."""
    latencies = sorted(
        round_trip - missed * interval
        for round_trip in round_trips
        for missed in range(max(1, int(round_trip / interval)))
    )
    return latencies[math.ceil(0.99 * len(latencies)) - 1]


def _measure_seconds(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


@dataclass(frozen=True)
class _LatencyUnderWrites(Measurement):
    writer: Load
    is_repeatable = True

    @abstractmethod
    def prepare_probe(self, client: Client, subscriber: Client) -> Callable[[], object]:
        """Prepares the clients and returns the round trip to measure."""

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        with ExitStack() as stack:
            client = stack.enter_context(closing(Client(server)))
            subscriber = stack.enter_context(closing(Client(server)))
            write_seconds = _measure_seconds(lambda: client.call("SET probe value"))
            if write_seconds < SLOW_SYNC_SECONDS:
                raise BenchError(
                    f"SET took {write_seconds:.4f} s, less than the fsync delay"
                )
            run_probe = self.prepare_probe(client, subscriber)
            stack.enter_context(self.writer.run_in_background(server, environment))
            time.sleep(STABILIZATION_SECONDS)
            round_trips = []
            deadline = time.monotonic() + environment.seconds * PROBE_DURATION_FACTOR
            while time.monotonic() < deadline:
                round_trips.append(_measure_seconds(run_probe))
                time.sleep(PROBE_INTERVAL_SECONDS)
        return Sample(compute_corrected_p99(round_trips, PROBE_INTERVAL_SECONDS) * 1e9)


class GetLatencyUnderWrites(_LatencyUnderWrites):
    """GET latency of a key that `writer` does not modify."""

    def prepare_probe(self, client: Client, subscriber: Client) -> Callable[[], object]:
        return lambda: client.call("GET probe")


class PublishLatencyUnderWrites(_LatencyUnderWrites):
    """Time until both the PUBLISH reply and the message are received."""

    def prepare_probe(self, client: Client, subscriber: Client) -> Callable[[], object]:
        subscriber.call("SUBSCRIBE news")
        return lambda: (client.call("PUBLISH news value"), subscriber.receive())


def _take_snapshot(server: Server) -> int:
    """Runs BGREWRITEAOF and returns the peak resident bytes during it."""
    server.reset_peak_resident_bytes()
    peak = 0
    with closing(Client(server)) as control:
        size_before = control.get_info_field("persistence", "aof_base_size")
        control.call("BGREWRITEAOF")
        deadline = time.monotonic() + PROGRAM_TIMEOUT_SECONDS
        while control.get_info_field("persistence", "aof_rewrite_in_progress"):
            if time.monotonic() > deadline:
                raise BenchError(
                    f"BGREWRITEAOF timed out after {PROGRAM_TIMEOUT_SECONDS} s"
                )
            peak = max(
                peak, server.get_resident_bytes() + server.get_child_private_bytes()
            )
            time.sleep(POLL_INTERVAL_SECONDS)
        if control.get_info_field("persistence", "aof_base_size") <= size_before:
            raise BenchError(f"aof_base_size did not grow from {size_before} bytes")
    return max(peak, server.get_peak_resident_bytes())


@dataclass(frozen=True)
class SnapshotUnderWrites(Measurement):
    """Maximum PING latency during a snapshot. The secondary metric is the ratio of peak
    to initial memory. The fill uses `appendfsync everysec` to save time; the
    measurement uses `always`."""

    writer: Load

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        with closing(Client(server)) as probe, ThreadPoolExecutor() as threads:
            probe.call("CONFIG SET appendfsync always")
            probe.call("SET filled yes")  # Returns once the fill is on disk.
            with self.writer.run_in_background(server, environment):
                time.sleep(STABILIZATION_SECONDS)
                initial_bytes = server.get_resident_bytes()
                peak = threads.submit(_take_snapshot, server)
                max_ping_ns = measure_max_ping_ns(probe)
                while not peak.done():
                    max_ping_ns = max(max_ping_ns, measure_max_ping_ns(probe))
        return Sample(max_ping_ns, secondary=peak.result() / initial_bytes)


def _measure_restart_ns(server: Server) -> int:
    with closing(Client(server)) as client:
        expected_size = client.call("DBSIZE")
        client.send("SHUTDOWN NOSAVE")
        server.process.await_exit()
    return measure_startup_ns(server, expected_size)


def measure_startup_ns(server: Server, expected_size: list[str]) -> int:
    """Returns the time from process start until DBSIZE replies with `expected_size`."""
    start = time.monotonic_ns()
    server.process.start()
    with closing(Client(server)) as client:
        while time.monotonic_ns() - start < PROGRAM_TIMEOUT_SECONDS * 1e9:
            try:
                if (size := client.call("DBSIZE")) != expected_size:
                    raise BenchError(
                        f"DBSIZE is {size[0]}, expected {expected_size[0]}"
                    )
                return time.monotonic_ns() - start
            except LoadingError:
                time.sleep(POLL_INTERVAL_SECONDS / 4)
    raise BenchError(f"loading timed out after {PROGRAM_TIMEOUT_SECONDS} s")


class RestartTime(Measurement):
    """Restart time from the log. The secondary metric is that from a snapshot."""

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        log_restart_ns = _measure_restart_ns(server)
        _take_snapshot(server)
        return Sample(log_restart_ns, secondary=_measure_restart_ns(server))
