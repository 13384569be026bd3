"""Soak test: runs a mixed workload and checks for resource leaks."""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

import redis

from bench.harness import cli
from bench.harness.environment import BenchEnvironment, BenchError
from bench.harness.load import make_fill
from bench.harness.process import Process, free_port
from bench.harness.report import format_markdown_table
from bench.harness.servers import Server, ServerKind
from bench.soak.traffic import QUEUE_NAMES, JobTraffic, Traffic, create_traffic

# Only the eviction options differ from the defaults.
CACHE_OPTIONS = (
    "--maxmemory 256mb --maxmemory-policy allkeys-lru --evict-only cache:*".split()
)
SAMPLE_INTERVAL_SECONDS = 1
MAX_GROWTH_FACTOR = 1.1
BACKLOG_JOB_COUNT = 5_000_000
TIMEOUT_SECONDS = 60
MB = 1 << 20
REPORTED_INFO_FIELDS = (
    "total_commands_processed",
    "total_connections_received",
    "evicted_keys",
    "client_output_buffer_limit_disconnections",
    "rdb_saves",
)


def run_traffic(traffic: Traffic, stop: Event) -> None:
    try:
        while not stop.wait(1 / traffic.steps_per_second):
            traffic.run_step()
    finally:
        stop.set()


def get_resource_usage(server: Server, directory: Path) -> dict[str, int]:
    disk_bytes = 0
    for file in directory.iterdir():
        with suppress(FileNotFoundError):
            disk_bytes += file.stat().st_blocks * 512
    return {
        "Resident MB": server.get_resident_bytes() // MB,
        "Descriptors": len(os.listdir(f"/proc/{server.pid}/fd")),
        "Disk MB": disk_bytes // MB,
    }


def check_usage_is_stable(samples: list[dict[str, int]]) -> None:
    """Fails if a metric's peak grows too much from the second third to the last."""
    third = len(samples) // 3
    peaks = {
        name: [max(s[name] for s in samples[n * third :][:third]) for n in range(3)]
        for name in samples[0]
    }
    lines = [[name, *map(str, values)] for name, values in peaks.items()]
    print(format_markdown_table(["Peak", "First third", "Second", "Last"], lines))
    for name, (_, middle, last) in peaks.items():
        if last > middle * MAX_GROWTH_FACTOR + 8:
            raise BenchError(f"{name} grew from a peak of {middle} to {last}")


def check_job_counts(jobs: JobTraffic) -> None:
    jobs.is_adding = False
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while jobs.unfinished and time.monotonic() < deadline:
        jobs.run_step()
        time.sleep(0.05)
    server_counts = {b"added": 0, b"done": 0}
    for queue in QUEUE_NAMES:
        stats = jobs.client.execute_command("QUEUE.STATS", queue, "FULL")
        totals = dict(zip(stats[::2], stats[1::2]))[b"totals"]
        for name in server_counts:
            server_counts[name] += dict(zip(totals[::2], totals[1::2]))[name]
    print(
        f"Jobs acknowledged: {jobs.acknowledged_count:,}. "
        f"Server totals: {server_counts}."
    )
    if jobs.unfinished or set(server_counts.values()) != {jobs.acknowledged_count}:
        raise BenchError(
            f"job counts differ: {jobs.acknowledged_count} acknowledged, "
            f"{len(jobs.unfinished)} unfinished, server totals {server_counts}"
        )


def check_memory_is_released(
    server: Server, client: redis.Redis, environment: BenchEnvironment
) -> None:
    client.config_set("maxmemory", 0)
    before = server.get_resident_bytes()
    make_fill(
        "JOB.ADD backlog {value} -> $", keys=BACKLOG_JOB_COUNT, value_bytes=128
    ).run(server, environment)
    peak = server.get_resident_bytes()
    # Delivery tokens are not predictable, so a script takes and acknowledges the jobs.
    drain = client.register_script(
        "local jobs = redis.call('JOB.TAKE', 'COUNT', 1000, 'QUEUES', 'backlog') "
        "for _, j in ipairs(jobs) do redis.call('JOB.ACK', j[1], j[2], j[3]) end "
        "return #jobs"
    )
    while drain():
        pass
    threshold = before + (peak - before) / 10
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while (
        after := server.get_resident_bytes()
    ) > threshold and time.monotonic() < deadline:
        time.sleep(SAMPLE_INTERVAL_SECONDS)
    sizes = ", ".join(f"{size // MB} MB" for size in (before, peak, after))
    print(
        "Resident memory before, with and after a backlog of "
        f"{BACKLOG_JOB_COUNT:,} jobs: {sizes}."
    )
    if after > threshold:
        raise BenchError(
            f"resident memory is {after} bytes after the backlog drained, "
            f"expected at most {threshold:.0f}"
        )


def run_soak_test(
    server: Server, directory: Path, minutes: float, environment: BenchEnvironment
) -> None:
    clients = create_traffic(server.port)
    stop, samples = Event(), []
    end = time.monotonic() + minutes * 60
    with ThreadPoolExecutor(len(clients)) as threads:
        futures = [threads.submit(run_traffic, traffic, stop) for traffic in clients]
        try:
            while not stop.wait(SAMPLE_INTERVAL_SECONDS) and time.monotonic() < end:
                samples.append(get_resource_usage(server, directory))
                if len(samples) % 60 == 0:
                    print(samples[-1], file=sys.stderr)
        finally:
            stop.set()
    for future in futures:
        future.result()
    control = clients[0].client
    print(
        {
            name: value
            for name, value in control.info().items()
            if name in REPORTED_INFO_FIELDS
        }
    )
    check_usage_is_stable(samples)
    check_job_counts(
        next(traffic for traffic in clients if isinstance(traffic, JobTraffic))
    )
    check_memory_is_released(server, control, environment)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.soak", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--minutes", type=float, default=30)
    arguments = parser.parse_args()
    build, port = arguments.build.absolute(), free_port()
    command = [str(build / "troupe-server"), "--port", str(port), "--dir", "data"]
    with tempfile.TemporaryDirectory(prefix="troupe-soak-", dir=build) as directory:
        process = Process([*command, *CACHE_OPTIONS], Path(directory), port)
        try:
            process.start()
            environment = BenchEnvironment(
                build, build, server_core=0, rounds=1, seconds=1, shrink=1
            )
            server = Server(ServerKind.TROUPE, port, process)
            run_soak_test(
                server, Path(directory) / "data", arguments.minutes, environment
            )
        finally:
            process.kill()
    return 0


if __name__ == "__main__":
    cli.run_main(main)
