"""Rows for the write-ahead log, snapshots and recovery."""

from dataclasses import replace

from bench.catalog.in_memory import (
    BACKLOGS,
    LARGE_ITEM_COUNT,
    LPUSH,
    QUEUE_COUNT,
    RPOP,
    SET,
    TARGET_2X,
)
from bench.harness.disk_measurements import (
    GetLatencyUnderWrites,
    PublishLatencyUnderWrites,
    RestartTime,
    SnapshotUnderWrites,
)
from bench.harness.load import Load, make_fill, make_pipeline
from bench.harness.measurements import Throughput
from bench.harness.rows import (
    AbsoluteTarget,
    RatioTarget,
    Row,
    SecondaryMetric,
    ServerSetup,
    Unit,
)
from bench.harness.servers import Storage

SNAPSHOT_ITEMS = 3_000_000
FILL_DEPTH = 1024  # A deep pipeline reduces the number of fsyncs in a fill.
UNPIPELINED_TARGET = RatioTarget(1.3)

STRINGS = ServerSetup((make_fill(SET, depth=FILL_DEPTH),), Storage.ALWAYS)


def make_durable_row(
    name: str, title: str, load: Load, setup: ServerSetup, *targets: RatioTarget
) -> Row:
    return Row(f"durable-{name}", f"Durable {title}", Throughput(load), setup, targets)


def make_large_set_row(label: str, value_bytes: int, keys: int) -> Row:
    load_options = {"value_bytes": value_bytes, "keys": keys, "depth": 1}
    return make_durable_row(
        f"set-{label.replace(' ', '').lower()}",
        f"SET of {label}, depth 1",
        make_pipeline(SET, **load_options),
        ServerSetup((make_fill(SET, **load_options),), Storage.ALWAYS),
    )


THROUGHPUT_ROWS = [
    make_durable_row(
        "set-alone",
        "SET, one connection, depth 1",
        make_pipeline(SET, connections=1, depth=1),
        STRINGS,
        UNPIPELINED_TARGET,
    ),
    make_durable_row(
        "set-1",
        "SET, depth 1",
        make_pipeline(SET, depth=1),
        STRINGS,
        UNPIPELINED_TARGET,
    ),
    make_durable_row(
        "set-16", "SET, depth 16", make_pipeline(SET, depth=16), STRINGS, TARGET_2X
    ),
    make_durable_row(
        "lpush-rpop",
        "LPUSH + RPOP, depth 16",
        make_pipeline(LPUSH, RPOP, keys=QUEUE_COUNT, depth=16),
        replace(BACKLOGS, storage=Storage.ALWAYS),
        TARGET_2X,
    ),
    make_large_set_row("16 KB", 16 << 10, keys=2000),
    make_large_set_row("1 MB", 1 << 20, keys=100),
    Row(
        "everysec-set",
        "SET with `appendfsync everysec`, depth 16",
        Throughput(replace(make_pipeline(SET, depth=16), duration_factor=2.5)),
        replace(STRINGS, storage=Storage.EVERYSEC),
    ),
]

SLOW_SYNC_ROWS = [
    Row(
        f"slow-sync-{command.lower()}",
        f"p99 of {command} under concurrent writes, with 10 ms fsyncs",
        measurement(make_pipeline(SET, connections=4)),
        ServerSetup(storage=Storage.SLOW_SYNCS),
        (AbsoluteTarget(maximum=1e6),),
    )
    for command, measurement in (
        ("PUBLISH", PublishLatencyUnderWrites),
        ("GET", GetLatencyUnderWrites),
    )
]

SNAPSHOT_WRITES = make_pipeline(
    SET,
    "LPUSH huge {value} -> :",
    "SET key:{any} {value} -> +OK",
    "RPOP huge -> $64",
    keys=SNAPSHOT_ITEMS,
    depth=16,
)
SNAPSHOT_FILLS = (
    make_fill(SET, keys=SNAPSHOT_ITEMS),
    make_fill(f"RPUSH huge{' {value}' * 10} -> :", keys=SNAPSHOT_ITEMS // 10),
)

ROWS = [
    *THROUGHPUT_ROWS,
    *SLOW_SYNC_ROWS,
    Row(
        "snapshot",
        "Longest pause in a snapshot of 3M keys and a 3M-item list, under writes",
        SnapshotUnderWrites(SNAPSHOT_WRITES),
        ServerSetup(SNAPSHOT_FILLS, Storage.EVERYSEC),
        (AbsoluteTarget(maximum=20e6),),
        secondary=SecondaryMetric(
            "Peak memory in that snapshot", Unit.TIMES, (AbsoluteTarget(maximum=1.15),)
        ),
    ),
    Row(
        "restart",
        "Restart with 10M keys, from a log",
        RestartTime(),
        ServerSetup(
            (make_fill(SET, keys=LARGE_ITEM_COUNT, depth=FILL_DEPTH),), Storage.EVERYSEC
        ),
        (TARGET_2X,),
        secondary=SecondaryMetric(
            "Restart with 10M keys, from a snapshot", Unit.NANOSECONDS, (TARGET_2X,)
        ),
    ),
]
