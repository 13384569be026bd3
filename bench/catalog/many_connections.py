"""Rows for high connection counts, and for latency at a fixed request rate."""

from dataclasses import replace

from bench.catalog.in_memory import SET, STRINGS, TARGET_1X
from bench.harness.load import Load, make_pipeline
from bench.harness.measurements import CpuPerOperation, P99AndP999Latency
from bench.harness.rows import Row, SecondaryMetric, ServerSetup, Unit
from bench.harness.servers import Storage

GET = "GET key:{key} -> $64"
CONNECTION_COUNT = 10_000
HIGH_MAXCLIENTS = replace(STRINGS, settings=(f"maxclients {CONNECTION_COUNT + 100}",))


def make_fixed_rate_row(
    name: str, title: str, setup: ServerSetup, step: str, rate: int
) -> Row:
    description = f"{title} at {rate:,}/s"
    return Row(
        f"paced-{name}",
        f"p99 of {description}",
        P99AndP999Latency(
            Load(("fixed-rate", step, f"--rate={rate}"), duration_factor=2.5)
        ),
        setup,
        secondary=SecondaryMetric(f"p99.9 of {description}", Unit.NANOSECONDS, ()),
    )


ROWS = [
    make_fixed_rate_row("get", "GET", HIGH_MAXCLIENTS, GET, 50_000),
    make_fixed_rate_row("set", "SET", HIGH_MAXCLIENTS, SET, 50_000),
    Row(
        "connections",
        "GET over 10,000 connections, depth 1",
        CpuPerOperation(make_pipeline(GET, connections=CONNECTION_COUNT, depth=1)),
        HIGH_MAXCLIENTS,
        (TARGET_1X,),
    ),
    Row(
        "waiters",
        "LPUSH to 10,000 waiters on one key",
        CpuPerOperation(Load(("many-connections",), connections=CONNECTION_COUNT)),
        HIGH_MAXCLIENTS,
        (TARGET_1X,),
    ),
    make_fixed_rate_row(
        "durable", "durable SET", ServerSetup(storage=Storage.ALWAYS), SET, 20_000
    ),
]
