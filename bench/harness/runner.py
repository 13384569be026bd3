"""Measures rows in interleaved rounds. A server failure affects only one row."""

import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from bench.harness import servers
from bench.harness.client import Client
from bench.harness.environment import BenchEnvironment, BenchError, run_program
from bench.harness.replica_groups import run_replica_group
from bench.harness.report import format_value
from bench.harness.rows import Result, Row, Sample, ServerSetup, Target, Unit
from bench.harness.servers import Server, ServerKind

# A round cannot end within a batch. A server that exceeds this duration skips the row's
# remaining rounds.
MAX_ROUND_SECONDS = 4


def _log_progress(row_name: str, kind: ServerKind, text: str) -> None:
    print(f"{row_name:20}{kind.value:12}{text}", file=sys.stderr, flush=True)


def _compute_median(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return statistics.median(present) if present else None


def _compute_median_sample(samples: Sequence[Sample]) -> Sample:
    return Sample(
        statistics.median(sample.value for sample in samples),
        _compute_median(sample.per_second for sample in samples),
        _compute_median(sample.p99_ns for sample in samples),
        _compute_median(sample.cpu_ns for sample in samples),
        _compute_median(sample.secondary for sample in samples),
    )


class _ServerPool:
    """Starts and fills the servers of the current setup on first use."""

    def __init__(
        self, programs: Mapping[ServerKind, Path], environment: BenchEnvironment
    ) -> None:
        self._programs = programs
        self._environment = environment
        self._setup: ServerSetup | None = None
        self._servers: dict[ServerKind, Server] = {}
        self._exit_stack = ExitStack()

    def get_server(self, kind: ServerKind, setup: ServerSetup) -> Server:
        if setup != self._setup:
            self.stop_servers()
            self._setup = setup
        if kind not in self._servers:
            program = self._programs[kind]
            server = self._exit_stack.enter_context(
                run_replica_group(
                    kind, program, setup.storage, setup.replica_count, self._environment
                )
                if setup.replica_count
                else servers.run_server(kind, program, setup.storage, self._environment)
            )
            if kind not in (ServerKind.CANNED, ServerKind.PLAIN):
                for command in (
                    *(f"CONFIG SET {setting}" for setting in setup.settings),
                    *(f"SCRIPT LOAD {json.dumps(script)}" for script in setup.scripts),
                ):
                    with closing(Client(server)) as client:
                        client.call(command)
                for fill in setup.fills:
                    fill.run(server, self._environment)
            self._servers[kind] = server
        return self._servers[kind]

    def stop_servers(self) -> None:
        self._servers.clear()
        self._exit_stack.close()


def _run_row(
    row: Row,
    server_kinds: list[ServerKind],
    pool: _ServerPool,
    environment: BenchEnvironment,
) -> list[Result]:
    measurement = row.measurement
    samples: dict[ServerKind, list[Sample]] = defaultdict(list)
    failed = set()
    timed_out = set()
    slice_count = (
        environment.rounds * measurement.slices_per_round
        if measurement.is_repeatable
        else 1
    )
    slice_environment = replace(
        environment, seconds=environment.seconds / measurement.slices_per_round
    )
    max_seconds = max(MAX_ROUND_SECONDS, environment.seconds * 10)
    for kind in server_kinds * slice_count:
        if kind in failed or kind in timed_out:
            continue
        if not measurement.is_repeatable:
            pool.stop_servers()
        try:
            server = pool.get_server(kind, row.setup)
            start = time.monotonic()
            samples[kind] += [measurement.measure(server, slice_environment)]
            if time.monotonic() - start > max_seconds:
                timed_out.add(kind)
        except (BenchError, OSError) as error:
            _log_progress(row.name, kind, f"FAILED: {error}")
            failed.add(kind)
            samples.pop(kind, None)
    if failed or not measurement.is_repeatable:
        pool.stop_servers()

    for kind, server_samples in samples.items():
        rounds = "  ".join(
            format_value(sample.value, measurement.unit) for sample in server_samples
        )
        _log_progress(row.name, kind, rounds)
    medians = {kind: _compute_median_sample(values) for kind, values in samples.items()}
    results = [
        Result(row.title, measurement.unit, row.targets, medians, frozenset(failed))
    ]
    if metric := row.secondary:
        secondary_medians = {
            kind: Sample(sample.secondary)
            for kind, sample in medians.items()
            if sample.secondary is not None
        }
        results += [
            Result(
                metric.title,
                metric.unit,
                metric.targets,
                secondary_medians,
                frozenset(failed),
            )
        ]
    return results


def run_rows(
    rows: Sequence[Row],
    programs: Mapping[ServerKind, Path],
    environment: BenchEnvironment,
) -> list[Result]:
    pool = _ServerPool(programs, environment)
    try:
        return [
            result
            for row in rows
            for result in _run_row(
                row,
                [kind for kind in row.server_kinds if kind in programs],
                pool,
                environment,
            )
        ]
    finally:
        pool.stop_servers()


def run_directory_benchmark(
    environment: BenchEnvironment, target: Target
) -> list[Result]:
    """Returns one result per output line of troupe-bench-directory."""
    title = "Keyspace directory"
    try:
        program = environment.build / "troupe-bench-directory"
        lines = run_program(environment.pin_to_server_core([program]))
        rates = [line.split("\t") for line in lines.splitlines()]
        if not rates:
            raise BenchError("troupe-bench-directory produced no output")
        return [
            Result(
                f"{title}: {workload}",
                Unit.PER_SECOND,
                (target,),
                {ServerKind.TROUPE: Sample(float(rate))},
            )
            for workload, rate in rates
        ]
    except (BenchError, ValueError) as error:
        _log_progress("directory", ServerKind.TROUPE, f"FAILED: {error}")
        failed = frozenset({ServerKind.TROUPE})
        return [Result(title, Unit.PER_SECOND, (target,), failed=failed)]
