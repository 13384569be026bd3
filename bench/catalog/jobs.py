"""Rows for streams and job queues."""

from dataclasses import replace

from bench.catalog.in_memory import LARGE_ITEM_COUNT, PAUSE_TARGET
from bench.harness.load import Load, make_fill
from bench.harness.measurements import (
    BytesPerItem,
    CpuPerOperation,
    P99Latency,
    PauseWhileDeleting,
    Throughput,
)
from bench.harness.rows import AbsoluteTarget, RatioTarget, Row, ServerSetup
from bench.harness.servers import ServerKind, Storage

PAYLOAD_BYTES = 128
STREAMS = (ServerKind.REDIS,)
BEANSTALKD = (ServerKind.BEANSTALKD,)
JETSTREAM = (ServerKind.JETSTREAM,)
PLAIN = (ServerKind.PLAIN,)

GROUPED_OPTIONS = "PRIORITY {digit} GROUP tenant{digit}{digit}{digit}{digit}"
DELAYED_OPTIONS = "DELAY 1{any}"  # At least a day.

CYCLE = Load(
    ("jobs", "troupe"),
    value_bytes=PAYLOAD_BYTES,
    variants={
        ServerKind.REDIS: ("jobs", "streams"),
        ServerKind.BEANSTALKD: ("jobs", "beanstalkd"),
        ServerKind.JETSTREAM: ("jobs", "jetstream"),
    },
)
GROUPED_CYCLE = replace(
    CYCLE,
    variants={ServerKind.TROUPE: (*CYCLE.arguments, "--options", GROUPED_OPTIONS)},
)


def make_backlog_fill(options: str = "", **load_options: int) -> Load:
    step = f"JOB.ADD jobs {{value}} {options} -> $"
    return make_fill(step, value_bytes=PAYLOAD_BYTES, **load_options)


BACKLOG_FILL = replace(
    make_backlog_fill(),
    variants={ServerKind.REDIS: make_fill("XADD jobs * p {value} -> $").arguments},
)

ROWS = [
    Row(
        "jobs",
        "Add, take and acknowledge a job",
        CpuPerOperation(CYCLE),
        targets=(RatioTarget(2.5, STREAMS), RatioTarget(5, BEANSTALKD)),
        peers=(*STREAMS, *BEANSTALKD),
    ),
    Row(
        "jobs-durable",
        "Durable add, take and acknowledge",
        Throughput(CYCLE),
        ServerSetup(storage=Storage.ALWAYS),
        (
            RatioTarget(2, STREAMS),
            RatioTarget(2, BEANSTALKD),
            RatioTarget(2, JETSTREAM),
        ),
        peers=(*STREAMS, *BEANSTALKD, *JETSTREAM),
    ),
    Row(
        "jobs-grouped",
        "Add, take and acknowledge with 10 priorities, 10,000 groups and 10M waiting",
        CpuPerOperation(GROUPED_CYCLE),
        ServerSetup((make_backlog_fill(GROUPED_OPTIONS, keys=LARGE_ITEM_COUNT),)),
        (RatioTarget(0.5, PLAIN),),
        peers=PLAIN,
    ),
    Row(
        "jobs-memory",
        "Resident bytes per waiting job, excluding the payload",
        BytesPerItem(BACKLOG_FILL, excluded_bytes=PAYLOAD_BYTES),
        targets=(AbsoluteTarget(maximum=80),),
        peers=STREAMS,
    ),
    Row(
        "jobs-delayed",
        "p99 delivery lag of a delayed job, with 10M others pending",
        P99Latency(
            Load(("delayed-jobs",), value_bytes=PAYLOAD_BYTES, duration_factor=5)
        ),
        ServerSetup((make_backlog_fill(DELAYED_OPTIONS, keys=LARGE_ITEM_COUNT),)),
        (AbsoluteTarget(maximum=2e6),),
        peers=(),
    ),
    Row(
        "pause-queue",
        "Longest pause deleting a queue with 500,000 blocked jobs",
        PauseWhileDeleting(
            "huge",
            make_fill(
                "JOB.ADD huge x ID p{key} -> $",
                "JOB.ADD huge x AFTER huge p{key} -> $",
                keys=LARGE_ITEM_COUNT // 20,
            ),
        ),
        targets=(PAUSE_TARGET,),
        peers=(),
    ),
    Row(
        "streams",
        "XADD, XREADGROUP and XACK an entry",
        CpuPerOperation(Load(("jobs", "capped-stream"), value_bytes=PAYLOAD_BYTES)),
        targets=(RatioTarget(2),),
    ),
]
