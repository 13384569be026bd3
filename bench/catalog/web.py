"""Rows for the dashboard and the metrics endpoint."""

from bench.harness.load import make_fill
from bench.harness.rows import AbsoluteTarget, Row, ServerSetup
from bench.harness.web_measurements import MonitoringCpu

ROWS = [
    Row(
        f"watched-{name}",
        f"CPU for an open dashboard and a scrape each second, "
        f"with {queue_count:,} queues",
        MonitoringCpu(),
        ServerSetup((make_fill("JOB.ADD queue:{key} {value} -> $", keys=queue_count),)),
        (AbsoluteTarget(maximum=2),),
        peers=(),
    )
    for name, queue_count in (("usual", 1000), ("many", 100_000))
]
