"""Starts the servers under test and reads their resource usage from the kernel."""

import ctypes
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from bench.harness.environment import BenchEnvironment, BenchError
from bench.harness.process import LOOPBACK, Process, free_port


class ServerKind(Enum):
    TROUPE = "troupe"
    ALL_LIVE = "all-live"  # Troupe with --passivate no.
    PLAIN = "plain"  # Troupe with an empty queue and jobs that have no options.
    RESP = "resp"  # Troupe over RESP, in rows that measure the native protocol.
    REDIS = "redis"
    VALKEY = "valkey"
    NATS = "nats"
    JETSTREAM = "jetstream"
    BEANSTALKD = "beanstalkd"
    CANNED = "canned"


class Storage(Enum):
    NONE = auto()
    EVERYSEC = auto()
    ALWAYS = auto()
    SLOW_SYNCS = auto()  # ALWAYS, with each fsync delayed to 10 ms.


def _read_proc_bytes(process: int | str, file: str, field: str) -> int:
    match = re.search(
        rf"{field}:\s*(\d+) kB", Path(f"/proc/{process}/{file}").read_text()
    )
    # An exiting process has no memory fields.
    return int(match[1]) << 10 if match else 0


@dataclass
class Server:
    kind: ServerKind
    port: int
    process: Process
    # The next load starts here, so that {serial} never repeats.
    next_serial: int = 0
    replicas: list["Server"] = field(default_factory=list)

    @property
    def pid(self) -> int:
        return self.process.pid

    def get_cpu_seconds(self) -> float:
        """Returns the user and system CPU time of all threads."""
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)) != 0:
            raise BenchError(f"cannot read the CPU clock of server process {self.pid}")
        return time.clock_gettime(clock.value)

    def get_resident_bytes(self) -> int:
        return _read_proc_bytes(self.pid, "status", "VmRSS")

    def get_peak_resident_bytes(self) -> int:
        return _read_proc_bytes(self.pid, "status", "VmHWM")

    def reset_peak_resident_bytes(self) -> None:
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")

    def get_child_private_bytes(self) -> int:
        """Returns the private dirty bytes of child processes, excluding shared
        pages."""
        total = 0
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(FileNotFoundError, ProcessLookupError):
                parent = int(stat.read_bytes().rpartition(b")")[2].split()[1])
                if parent == self.pid:
                    child = stat.parent.name
                    total += _read_proc_bytes(child, "smaps_rollup", "Private_Dirty")
        return total


def _get_log_options(storage: Storage) -> list[str]:
    if storage is Storage.NONE:
        return ["--appendonly", "no"]
    sync = "everysec" if storage is Storage.EVERYSEC else "always"
    # Servers share one core, so a log rewrite would slow another server's round.
    no_rewrites = ["--auto-aof-rewrite-percentage", "0"]
    return ["--appendonly", "yes", "--appendfsync", sync, *no_rewrites]


def _get_server_options(kind: ServerKind, port: int, storage: Storage) -> list[object]:
    if kind is ServerKind.CANNED:
        return ["--port", port]
    if kind is ServerKind.NATS:
        return ["--port", port, "--addr", LOOPBACK]
    if kind is ServerKind.JETSTREAM:
        return [
            *_get_server_options(ServerKind.NATS, port, storage),
            "--jetstream",
            "--store_dir",
            ".",
        ]
    if kind is ServerKind.BEANSTALKD:
        log = [] if storage is Storage.NONE else ["-b", ".", "-f", "0"]
        return ["-p", port, "-l", LOOPBACK, *log]
    options = [
        "--port",
        port,
        "--bind",
        LOOPBACK,
        "--save",
        "",
        *_get_log_options(storage),
    ]
    if kind is ServerKind.TROUPE:
        options += ["--http-port", "auto"]
    if kind is ServerKind.ALL_LIVE:
        options += ["--passivate", "no"]
    if kind in (ServerKind.REDIS, ServerKind.VALKEY):
        options += ["--rdbcompression", "no"]  # Values are one repeated byte.
    return options


@contextmanager
def run_server(
    kind: ServerKind,
    program: Path,
    storage: Storage,
    environment: BenchEnvironment,
    extra_options: Sequence[object] = (),
) -> Iterator[Server]:
    """Runs a new server in a temporary directory, pinned to the server's core."""
    if storage is not Storage.NONE and environment.get_file_system_type() in (
        "tmpfs",
        "ramfs",
    ):
        raise BenchError(
            f"{environment.data} is in memory; --data must be a directory on disk"
        )
    port = free_port()
    command = [program, *_get_server_options(kind, port, storage), *extra_options]
    if storage is Storage.SLOW_SYNCS:
        command = [
            "env",
            f"LD_PRELOAD={environment.build}/libtroupe-slow-sync.so",
            *command,
        ]
    with tempfile.TemporaryDirectory(
        prefix="troupe-bench-", dir=environment.data
    ) as directory:
        process = Process(
            environment.pin_to_server_core(command), Path(directory), port
        )
        try:
            process.start()
            yield Server(kind, port, process)
        finally:
            process.kill()
