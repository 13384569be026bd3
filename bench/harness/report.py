"""Compares results with their targets, and formats both as Markdown."""

import math
import platform
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.harness.environment import BenchEnvironment, run_program
from bench.harness.rows import (
    BASELINE_MARGIN,
    PEERS,
    AbsoluteTarget,
    RatioTarget,
    Result,
    Sample,
    Target,
    Unit,
)
from bench.harness.servers import ServerKind

PEER_NAMES = {
    ServerKind.REDIS: "Redis",
    ServerKind.VALKEY: "Valkey",
    ServerKind.NATS: "NATS",
    ServerKind.BEANSTALKD: "beanstalkd",
}
LABELS = {
    **PEER_NAMES,
    # Debian's nats-server 2.9 rejects the sync_interval setting.
    ServerKind.JETSTREAM: "JetStream, **no fsync**",
    ServerKind.PLAIN: "Troupe, plain jobs",
    ServerKind.RESP: "Troupe over RESP",
}
SCALES = {
    Unit.NANOSECONDS: ((1e9, " s"), (1e6, " ms"), (1e3, " µs"), (1, " ns")),
    Unit.PER_SECOND: ((1e6, "M/s"), (1e3, "k/s"), (1, "/s")),
    Unit.BYTES: ((1, " B"),),
    Unit.PERCENT: ((1, "%"),),
    Unit.TIMES: ((1, "x"),),
}
RESULT_COLUMNS = (
    "Benchmark",
    "Troupe",
    "Best peer",
    "Ratio",
    "`--passivate no`",
    "Baseline",
    "Troupe details",
    "Peer details",
)
TARGET_COLUMNS = ("Benchmark", "Troupe", "Best peer", "Ratio", "Target", "Result")


def format_value(value: float, unit: Unit) -> str:
    """Formats `value` with three significant digits."""
    value = float(f"{value:.3g}")
    scales = SCALES[unit]
    scale, suffix = next((s for s in scales if value >= s[0]), scales[-1])
    return f"{value / scale:g}{suffix}"


def _find_best_peer(result: Result, target: Target | None) -> ServerKind | None:
    peers = target.peers if isinstance(target, RatioTarget) else PEERS
    measured = [peer for peer in peers if peer in result.medians]
    if not measured:
        return None
    best = max if result.unit is Unit.PER_SECOND else min
    return best(measured, key=lambda peer: result.medians[peer].value)


def _compute_ratio(result: Result, peer: ServerKind | None) -> float | None:
    troupe = result.medians.get(ServerKind.TROUPE)
    if peer is None or troupe is None or troupe.value <= 0:
        return None
    ratio = result.medians[peer].value / troupe.value
    return 1 / ratio if result.unit is Unit.PER_SECOND else ratio


def evaluate_target(result: Result, target: Target) -> str:
    """Returns an empty string if a value that `target` needs was not measured."""
    troupe = result.medians[ServerKind.TROUPE].value
    if isinstance(target, AbsoluteTarget):
        return "met" if target.minimum <= troupe <= target.maximum else "**missed**"
    ratio = _compute_ratio(result, _find_best_peer(result, target))
    if ratio is not None and ratio >= target.min_ratio:
        return "met"
    baseline = result.medians.get(ServerKind.CANNED)
    if target.or_baseline and baseline and troupe <= baseline.value * BASELINE_MARGIN:
        return "met (at the baseline)"
    return "" if ratio is None else "**missed**"


def _format_target(target: Target, unit: Unit) -> str:
    if isinstance(target, RatioTarget):
        suffix = " or the baseline" if target.or_baseline else ""
        return f"{target.min_ratio:g}x{suffix}"
    if target.minimum:
        return f"≥ {format_value(target.minimum, unit)}"
    return f"≤ {format_value(target.maximum, unit)}"


def _format_details(sample: Sample | None) -> str:
    if sample is None:
        return ""
    parts = (
        ("", sample.per_second, Unit.PER_SECOND),
        ("CPU ", sample.cpu_ns, Unit.NANOSECONDS),
        ("p99 ", sample.p99_ns, Unit.NANOSECONDS),
    )
    return ", ".join(
        label + format_value(value, unit)
        for label, value, unit in parts
        if value is not None
    )


def _format_median(result: Result, kind: ServerKind) -> str:
    sample = result.medians.get(kind)
    return format_value(sample.value, result.unit) if sample else ""


def _format_comparison(result: Result, peer: ServerKind | None) -> list[str]:
    ratio = _compute_ratio(result, peer)
    failed = ", ".join(sorted(kind.value for kind in result.failed))
    return [
        f"{result.title} (**failed**: {failed})" if failed else result.title,
        _format_median(result, ServerKind.TROUPE),
        f"{_format_median(result, peer)} ({LABELS[peer]})" if peer else "",
        # Rounded down, so that a ratio just below its target does not print as equal.
        "" if ratio is None else f"{math.floor(ratio * 100) / 100:.2f}x",
    ]


def _format_result_cells(result: Result, target: Target | None) -> list[str]:
    peer = _find_best_peer(result, target)
    return [
        *_format_comparison(result, peer),
        _format_median(result, ServerKind.ALL_LIVE),
        _format_median(result, ServerKind.CANNED),
        _format_details(result.medians.get(ServerKind.TROUPE)),
        _format_details(result.medians[peer] if peer else None),
    ]


def _format_target_cells(result: Result, target: Target) -> list[str]:
    return [
        *_format_comparison(result, _find_best_peer(result, target)),
        _format_target(target, result.unit),
        "**failed**" if result.failed else evaluate_target(result, target),
    ]


def format_markdown_table(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    rule = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *lines))


def format_results(results: Sequence[Result]) -> str:
    """Formats the table of docs/performance.md: one line per result and comparison."""
    lines = [
        _format_result_cells(result, target)
        for result in results
        for target in result.targets or [None]
    ]
    return format_markdown_table(RESULT_COLUMNS, lines)


def format_targets(results: Sequence[Result]) -> str:
    lines = [
        _format_target_cells(result, target)
        for result in results
        for target in result.targets
    ]
    return format_markdown_table(TARGET_COLUMNS, lines)


def _find_match(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else "unknown"


def _get_version(peer: ServerKind, program: Path) -> str:
    option = "-v" if peer is ServerKind.BEANSTALKD else "--version"
    return _find_match(r"(\d+(\.\d+)+)", run_program([program, option]))


def describe_environment(
    environment: BenchEnvironment, programs: Mapping[ServerKind, Path]
) -> str:
    processor = _find_match(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = [
        f"{name} {_get_version(peer, programs[peer])}"
        for peer, name in PEER_NAMES.items()
        if peer in programs
    ]
    file_system = environment.get_file_system_type()
    rounds, seconds = environment.rounds, environment.seconds
    text = (
        f"One core ({processor}), Linux {platform.release()}, {file_system}. "
        f"Peers: {', '.join(peers) or 'none'}.\n"
        "Unless a row says otherwise, a time is server CPU per operation. "
        f"Times and rates are medians over {rounds} × {seconds:g} s."
    )
    if environment.shrink > 1:
        text += f"\nItem counts are divided by {environment.shrink}, "
        text += "so targets are not evaluated."
    return text
