"""troupe_jobs.py PORT JOBS: the workload of celery_jobs.py with Troupe's client."""

import sys
import time

import troupe

BATCH_SIZE = 1000
PORT, JOB_COUNT = map(int, sys.argv[1:])
finished_users: set[int] = set()


def handle_job(job: troupe.Job) -> None:
    finished_users.add(job.json()["user"])
    if len(finished_users) == JOB_COUNT:
        worker.stop()


client = troupe.Client(f"troupe://127.0.0.1:{PORT}")
queue = troupe.Queue(client, "bench")
worker: troupe.Worker = troupe.Worker(client, "bench", handle_job)
client.call("PING")

start = time.monotonic()
for first in range(0, JOB_COUNT, BATCH_SIZE):
    queue.add_many(
        {"user": user} for user in range(first, min(first + BATCH_SIZE, JOB_COUNT))
    )
worker.run()
print(time.monotonic() - start)

stats = queue.stats()
if any(stats[state] for state in ("ready", "active", "delayed", "dead")):
    sys.exit(f"unfinished jobs remain: {stats}")
