"""Rows for eviction, field expiry and keyspace events."""

from bench.catalog.in_memory import (
    LARGE_ITEM_COUNT,
    SET,
    TARGET_1X,
    TARGET_2X,
    make_command_row,
)
from bench.harness.cache_measurements import CpuWithSubscriber, MissRate
from bench.harness.fragmentation import Fragmentation
from bench.harness.load import make_fill, make_pipeline
from bench.harness.measurements import BytesPerItem, CpuPerOperation
from bench.harness.rows import AbsoluteTarget, Row, SecondaryMetric, ServerSetup, Unit
from bench.harness.servers import ServerKind

HEXPIRE_SMALL = "HEXPIRE key:{key} 3600 FIELDS 1 token -> *1"
HEXPIRE_LARGE = "HEXPIRE sessions 3600 FIELDS 1 key:{key} -> *1"
SMALL_HASH = ("HSET key:{key} name ada visits 42 token {value} -> :3", HEXPIRE_SMALL)
SMALL_HASHES = ServerSetup((make_fill(*SMALL_HASH),))
LARGE_HASH = ServerSetup(
    (make_fill("HSET sessions key:{key} {value} -> :1", HEXPIRE_LARGE),)
)


def make_eviction_rows(algorithm: str) -> list[Row]:
    policy = f"maxmemory-policy allkeys-{algorithm}"
    return [
        Row(
            f"evict-set-{algorithm}",
            f"SET under {algorithm.upper()} eviction, depth 64",
            CpuPerOperation(make_pipeline(SET, keys=LARGE_ITEM_COUNT)),
            ServerSetup((make_fill(SET),), settings=(policy, "maxmemory 64mb")),
            (TARGET_2X,),
        ),
        Row(
            f"misses-{algorithm}",
            f"Miss rate of a Zipf workload in 16 MB under {algorithm.upper()}",
            MissRate(key_count=1_000_000, request_count=2_000_000, value_bytes=100),
            ServerSetup(settings=(policy, "maxmemory 16mb")),
            (TARGET_1X,),
        ),
    ]


ROWS = [
    *make_eviction_rows("lru"),
    *make_eviction_rows("lfu"),
    make_command_row(
        "hexpire",
        "HEXPIRE in small hashes",
        SMALL_HASHES,
        HEXPIRE_SMALL,
        target=TARGET_1X,
    ),
    make_command_row(
        "hget-expiring",
        "HGET of a field that expires",
        SMALL_HASHES,
        "HGET key:{key} token -> $64",
        target=TARGET_1X,
    ),
    make_command_row(
        "hexpire-large",
        "HEXPIRE in a 1M-field hash",
        LARGE_HASH,
        HEXPIRE_LARGE,
        target=TARGET_1X,
    ),
    Row(
        "memory-hexpire",
        "Resident bytes per three-field hash with a field that expires",
        BytesPerItem(make_fill(*SMALL_HASH, value_bytes=32)),
        targets=(TARGET_1X,),
    ),
    Row(
        "fragmentation",
        "Resident memory over `maxmemory` while value sizes change",
        Fragmentation(limit_bytes=256 << 20),
        targets=(AbsoluteTarget(maximum=1.25),),
        peers=(ServerKind.REDIS,),
        secondary=SecondaryMetric(
            "Longest pause while defragmenting",
            Unit.NANOSECONDS,
            (AbsoluteTarget(maximum=1e7),),
        ),
    ),
    Row(
        "set-events",
        "SET with all keyspace events on and a subscriber to expiries",
        CpuWithSubscriber(make_pipeline(SET), "__keyevent@0__:expired"),
        ServerSetup((make_fill(SET),), settings=("notify-keyspace-events KEA",)),
        (TARGET_2X,),
    ),
]
