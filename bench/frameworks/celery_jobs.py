"""celery_jobs.py PORT JOBS: adds and processes jobs; prints the elapsed seconds."""

import os
import sys
import time

from celery import Celery, signals

PORT, JOB_COUNT = map(int, sys.argv[1:])

app = Celery(broker=f"redis://127.0.0.1:{PORT}")
app.conf.update(task_acks_late=True, worker_redirect_stdouts=False)
finished_users: set[int] = set()
timestamps: dict[str, float] = {}


@app.task
def mail(user: int) -> None:
    finished_users.add(user)
    if len(finished_users) == JOB_COUNT:
        enqueue_seconds = timestamps["added"] - timestamps["start"]
        print(enqueue_seconds + time.monotonic() - timestamps["ready"], flush=True)
        # A graceful shutdown prints a banner and waits for the last BRPOP.
        os._exit(0)


@signals.worker_ready.connect
def record_ready_time(**_: object) -> None:
    timestamps["ready"] = time.monotonic()


with app.producer_or_acquire() as producer:
    producer.connection.ensure_connection(max_retries=0)
    timestamps["start"] = time.monotonic()
    for user in range(JOB_COUNT):
        mail.apply_async((user,), producer=producer)
    timestamps["added"] = time.monotonic()
app.Worker(pool="solo", quiet=True, without_mingle=True, without_gossip=True).start()
sys.exit("the worker stopped before the last job")
