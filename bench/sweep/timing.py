"""Measures one case on every server, through every interface that supports it."""

import re
import statistics
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bench.harness.environment import BenchEnvironment, BenchError
from bench.harness.load import Load
from bench.harness.servers import Server, ServerKind
from bench.sweep.data import SCRIPT_HASH, DataSet

INTERFACES = ("RESP", "MessagePack", "Lua")
MAX_DEPTH = 64
MAX_CONNECTIONS = 50
IDLE_POLL_SECONDS = 0.002
# Reply sizes that differ by more than this factor indicate different work.
REPLY_SIZE_FACTOR = 1.5
# The native protocol does not use these commands.
RESP_ONLY = re.compile("MULTI|HELLO|RESET|[PS]?SUBSCRIBE|CLIENT REPLY")


@dataclass(frozen=True)
class CaseResult:
    """Server CPU per command."""

    data_set: str
    case: str
    interface: str
    troupe_ns: float
    peer: str = ""
    peer_ns: float = 0
    replies_differ: bool = False

    @property
    def ratio(self) -> float:
        return self.peer_ns / self.troupe_ns


@dataclass(frozen=True)
class RoundResult:
    cpu_ns: float
    reply_bytes: float


def _run_round(
    load: Load, server: Server, environment: BenchEnvironment
) -> RoundResult:
    """Includes CPU time after the last reply, such as background freeing."""
    stats = load.run(server, environment)
    cpu_at_last_reply = cpu_now = server.get_cpu_seconds()
    while stats.server_cpu_ns > stats.operations * 1e5:
        time.sleep(IDLE_POLL_SECONDS)
        cpu_before, cpu_now = cpu_now, server.get_cpu_seconds()
        if cpu_now - cpu_before < IDLE_POLL_SECONDS / 10:
            break
    cpu_ns = stats.server_cpu_ns + (cpu_now - cpu_at_last_reply) * 1e9
    return RoundResult(cpu_ns / stats.operations, stats.reply_bytes / stats.operations)


def _calibrate(
    load: Load, servers: Sequence[Server], environment: BenchEnvironment
) -> Mapping[ServerKind, RoundResult]:
    """Runs a short round. Omits peers that lack the command or one of its options."""
    rounds = {}
    for server in servers:
        try:
            rounds[server.kind] = _run_round(
                replace(load, duration_factor=0.1), server, environment
            )
        except BenchError as error:
            is_unsupported = "unknown" in str(error) or "syntax error" in str(error)
            if server.kind is ServerKind.TROUPE or not is_unsupported:
                raise BenchError(f"{server.kind.value}: {error}") from error
    return rounds


def _scale_load(
    load: Load, cycle_ns: float, environment: BenchEnvironment, is_ordered: bool
) -> Load:
    """Sets the depth and connection count so that a round has several batches."""
    cycles = int(environment.seconds * 1e9 / 4 / max(cycle_ns, 1))
    cycles_per_batch = max(1, min(cycles, MAX_DEPTH // load.depth))
    connection_count = (
        1 if is_ordered else max(1, min(cycles // cycles_per_batch, MAX_CONNECTIONS))
    )
    return replace(
        load,
        depth=cycles_per_batch * load.depth,
        connections=connection_count,
        warm_up_fraction=0.25,
    )


def _make_load(steps: Sequence[str], interface: str, data: DataSet) -> Load:
    prefix = f"EVALSHA {SCRIPT_HASH} 0 " if interface == "Lua" else ""
    arguments = (
        "pipeline",
        *(f"{prefix}{data.expand_placeholders(step)} -> ?" for step in steps),
    )
    native = {ServerKind.TROUPE: (*arguments, "--native")}
    return Load(
        arguments,
        keys=data.size,
        connections=1,
        depth=len(steps),
        value_bytes=data.value_bytes,
        warm_up_fraction=0,
        variants=native if interface == "MessagePack" else {},
    )


def _make_result(
    data: DataSet,
    case: str,
    interface: str,
    rounds: Mapping[ServerKind, list[RoundResult]],
) -> CaseResult:
    times = {
        kind: statistics.median(result.cpu_ns for result in results)
        for kind, results in rounds.items()
    }
    troupe_ns = times.pop(ServerKind.TROUPE)
    if not times:
        return CaseResult(data.name, case, interface, troupe_ns)
    best_peer = min(times, key=times.__getitem__)
    sizes = sorted(
        rounds[kind][-1].reply_bytes for kind in (ServerKind.TROUPE, best_peer)
    )
    replies_differ = (
        interface != "MessagePack" and sizes[1] > sizes[0] * REPLY_SIZE_FACTOR
    )
    return CaseResult(
        data.name,
        case,
        interface,
        troupe_ns,
        best_peer.value,
        times[best_peer],
        replies_differ,
    )


def measure_case(
    case: str,
    data: DataSet,
    interfaces: Sequence[str],
    servers: Sequence[Server],
    environment: BenchEnvironment,
) -> list[CaseResult]:
    """`interfaces[0]` must be RESP. A cycle longer than a round runs once."""
    steps = case.split(" ; ")
    loads = {interface: _make_load(steps, interface, data) for interface in interfaces}
    calibration = _calibrate(loads["RESP"], servers, environment)
    supported_servers = [server for server in servers if server.kind in calibration]
    cycle_ns = max(measured.cpu_ns for measured in calibration.values()) * len(steps)
    is_long = cycle_ns > environment.seconds * 1e9
    if not is_long:
        is_ordered = "1{serial}" in case  # Stream IDs must increase.
        # Kernel time can dominate an unpipelined cycle, so increase the depth in steps.
        for _ in range(2):
            recalibration = _calibrate(
                _scale_load(loads["RESP"], cycle_ns, environment, True),
                supported_servers,
                environment,
            )
            cycle_ns = len(steps) * max(
                measured.cpu_ns for measured in recalibration.values()
            )
        loads = {
            interface: _scale_load(load, cycle_ns, environment, is_ordered)
            for interface, load in loads.items()
        }

    rounds: dict[str, dict[ServerKind, list[RoundResult]]] = {
        interface: defaultdict(list) for interface in interfaces
    }
    for _ in range(1 if is_long else environment.rounds):
        for interface, load in loads.items():
            for server in supported_servers:
                kind = server.kind
                if interface == "MessagePack" and kind is not ServerKind.TROUPE:
                    measured = rounds["RESP"][kind][-1]
                elif is_long and interface == "RESP":
                    measured = calibration[kind]
                else:
                    measured = _run_round(load, server, environment)
                rounds[interface][kind].append(measured)
    return [
        _make_result(data, case, interface, measured)
        for interface, measured in rounds.items()
    ]
