"""Rows that compare Troupe's client libraries with job frameworks on Redis."""

from bench.harness.framework_measurements import TroupeClientJobRate
from bench.harness.rows import AbsoluteTarget, RatioTarget, Row, ServerSetup
from bench.harness.servers import ServerKind, Storage

REDIS = (ServerKind.REDIS,)
DURABLE = ServerSetup(storage=Storage.ALWAYS)

ROWS = [
    Row(
        "worker-node",
        "Node jobs with fsync: Troupe client vs. BullMQ on Redis",
        TroupeClientJobRate("troupe_jobs.js", 100_000, peer_program="bullmq_jobs.js"),
        DURABLE,
        (RatioTarget(5, REDIS),),
        peers=REDIS,
    ),
    Row(
        "worker-python",
        "Python jobs with fsync: Troupe client vs. Celery on Redis",
        TroupeClientJobRate("troupe_jobs.py", 5_000, peer_program="celery_jobs.py"),
        DURABLE,
        (RatioTarget(10, REDIS),),
        peers=REDIS,
    ),
    Row(
        "worker-cpp",
        "C++ jobs with fsync",
        TroupeClientJobRate("bench-cpp-jobs", 1_000_000),
        DURABLE,
        (AbsoluteTarget(minimum=200_000),),
        peers=(),
    ),
]
