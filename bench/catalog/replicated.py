"""Rows for replication and failover."""

from dataclasses import replace

from bench.catalog.jobs import CYCLE, STREAMS
from bench.harness.measurements import Throughput
from bench.harness.replica_groups import FailoverTime, LeadershipTransferTime
from bench.harness.rows import AbsoluteTarget, RatioTarget, Row, ServerSetup
from bench.harness.servers import ServerKind, Storage

# One WAITAOF after each batch gives Redis the same durability guarantee.
REPLICATED_CYCLE = replace(
    CYCLE, variants={ServerKind.REDIS: ("jobs", "awaited-stream")}
)

ROWS = [
    Row(
        "jobs-replicated",
        "Add, take and acknowledge, synced on a leader and a replica",
        Throughput(REPLICATED_CYCLE),
        ServerSetup(storage=Storage.ALWAYS, replica_count=1),
        (RatioTarget(2, STREAMS),),
        peers=STREAMS,
    ),
    Row(
        "failover",
        "Write downtime after the leader is killed",
        FailoverTime(),
        ServerSetup(storage=Storage.ALWAYS, replica_count=2),
        (AbsoluteTarget(maximum=5e9),),
        peers=(),
    ),
    Row(
        "promotion",
        "FAILOVER with 1M blocked and 1M active jobs",
        LeadershipTransferTime(job_count=1_000_000),
        ServerSetup(storage=Storage.ALWAYS, replica_count=2),
        (AbsoluteTarget(maximum=1e8),),
        peers=(),
    ),
]
