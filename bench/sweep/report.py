"""Formats the sweep's results: a summary, the worst cases and a chart."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from bench.harness.report import format_markdown_table, format_value
from bench.harness.rows import Unit
from bench.sweep.timing import INTERFACES, CaseResult

SLOWDOWN_THRESHOLD = 0.9  # A lower ratio is a slowdown beyond measurement noise.


def _get_sorted_ratios(results: Sequence[CaseResult], interface: str) -> list[float]:
    return sorted(
        result.ratio
        for result in results
        if result.peer and result.interface == interface
    )


def format_cells(result: CaseResult) -> list[str]:
    peer = f"{format_value(result.peer_ns, Unit.NANOSECONDS)} ({result.peer.title()})"
    return [
        f"`{result.case}`" + (" (replies differ in size)" * result.replies_differ),
        result.data_set,
        result.interface,
        format_value(result.troupe_ns, Unit.NANOSECONDS),
        peer if result.peer else "",
        f"{result.ratio:.2f}x" if result.peer else "",
    ]


def format_summary(results: Sequence[CaseResult]) -> str:
    lines = [
        [
            interface,
            str(len(ratios)),
            f"{statistics.geometric_mean(ratios):.2f}x",
            f"{statistics.median(ratios):.2f}x",
            str(sum(ratio >= 2 for ratio in ratios)),
            str(sum(ratio < SLOWDOWN_THRESHOLD for ratio in ratios)),
        ]
        for interface in INTERFACES
        if (ratios := _get_sorted_ratios(results, interface))
    ]
    header = ["Interface", "Cases", "Geometric mean", "Median", "2x or more"]
    return format_markdown_table([*header, f"Below {SLOWDOWN_THRESHOLD}x"], lines)


def format_worst_cases(results: Sequence[CaseResult], count: int) -> str:
    ranked = sorted(
        (result for result in results if result.peer), key=lambda result: result.ratio
    )
    header = ["Case", "Data", "Interface", "Troupe", "Best peer", "Ratio"]
    return format_markdown_table(
        header, [format_cells(result) for result in ranked[:count]]
    )


def draw_chart(results: Sequence[CaseResult], path: Path) -> None:
    # Imported lazily: slow to load and rarely used.
    from matplotlib.figure import Figure

    chart = Figure(figsize=(7, 3.4), layout="constrained")
    axes = chart.subplots()
    for interface in INTERFACES:
        if ratios := _get_sorted_ratios(results, interface):
            percentiles = [100 * (n + 0.5) / len(ratios) for n in range(len(ratios))]
            axes.plot(percentiles, ratios, label=interface)
    ticks = [0.5, 1, 2, 4, 8, 16]
    axes.set(yscale="log", xlim=(0, 100), ylim=(ticks[0], ticks[-1]))
    axes.set_yticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.minorticks_off()
    axes.set_xlabel("Cases, from the worst to the best (%)")
    axes.set_ylabel("Best peer's CPU ÷ Troupe's")
    axes.grid(alpha=0.3)
    axes.legend()
    chart.savefig(path, dpi=120)
