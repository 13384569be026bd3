"""A reliable queue: a job is not lost if its worker crashes.

BLMOVE atomically moves a job to the worker's processing list. The worker removes it
from that list only when the job is done.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
client = redis.Redis("127.0.0.1", PORT, decode_responses=True)

QUEUE = "example:mail:waiting"


def get_processing_list_key(worker: str) -> str:
    return f"example:mail:processing:{worker}"


def take_job(worker: str) -> str | None:
    return client.blmove(QUEUE, get_processing_list_key(worker), 0.2, "RIGHT", "LEFT")


def work_until_idle(worker: str) -> list[str]:
    done = []
    while job := take_job(worker):
        print(f"{worker} sends mail to {job}")
        done.append(job)
        client.lrem(get_processing_list_key(worker), 1, job)
    return done


def requeue_jobs(worker: str) -> None:
    """Moves a crashed worker's jobs back to the front of the queue."""
    while job := client.lmove(get_processing_list_key(worker), QUEUE, "LEFT", "RIGHT"):
        print(f"the mail to {job} is waiting again")


workers = ["worker-1", "worker-2", "worker-3"]
recipients = ["ada", "barbara", "charles", "donald", "edsger", "frances"]
client.delete(QUEUE, *map(get_processing_list_key, workers))
client.lpush(QUEUE, *recipients)

print(f"worker-1 takes the mail to {take_job('worker-1')}, and crashes")
requeue_jobs("worker-1")
with ThreadPoolExecutor() as pool:
    sent = [job for done in pool.map(work_until_idle, workers[1:]) for job in done]

assert sorted(sent) == recipients
assert client.exists(QUEUE, *map(get_processing_list_key, workers)) == 0
