"""Rows for third-party job frameworks."""

from bench.harness.framework_measurements import CpuPerJob, JobRate
from bench.harness.rows import RatioTarget, Row, ServerSetup
from bench.harness.servers import Storage


def make_job_rate_rows(framework: str, measurement: JobRate) -> list[Row]:
    name = framework.lower()
    durable = ServerSetup(storage=Storage.ALWAYS)
    return [
        Row(name, f"{framework} jobs, without persistence", measurement),
        Row(f"{name}-durable", f"{framework} jobs, with fsync", measurement, durable),
    ]


ROWS = [
    Row(
        "bullmq-cpu",
        "Server CPU per BullMQ job, 100,000 jobs at concurrency 100",
        CpuPerJob("bullmq_jobs.js", 100_000),
        targets=(RatioTarget(1.5),),
    ),
    *make_job_rate_rows("BullMQ", JobRate("bullmq_jobs.js", 5_000)),
    *make_job_rate_rows("Sidekiq", JobRate("sidekiq_jobs.rb", 5_000)),
    *make_job_rate_rows("Celery", JobRate("celery_jobs.py", 300)),
]
