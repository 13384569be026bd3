"""Counts the words of a book: a job for each chapter, and one that adds them up.

The last job is added AFTER the others, so it runs when they are done and reads their
results. The caller waits for its result with JOB.WAIT.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
call = redis.Redis("127.0.0.1", PORT, decode_responses=True).execute_command

COUNTS = "example:book:counts"
TOTALS = "example:book:totals"


def to_dict(reply: Any) -> dict[str, Any]:
    """Converts a RESP3 map or a flat RESP2 array of names and values."""
    return reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2]))


def work_until_idle() -> None:
    while jobs := call("JOB.TAKE", "BLOCK", 300, "QUEUES", TOTALS, COUNTS):
        queue, job_id, token, _attempt, text, _lease_ms = jobs[0]
        if queue == COUNTS:
            word_count = len(text.split())
        else:
            parents = to_dict(call("JOB.GET", queue, job_id))["after"]
            word_count = sum(int(to_dict(parent)["result"]) for parent in parents)
        print(f"{text!r}: {word_count} words")
        call("JOB.ACK", queue, job_id, token, "RESULT", word_count)


chapters = ["it was a dark night", "nobody came", "then the sun rose"]
call("DEL", COUNTS, TOTALS)
after_options = []
for chapter in chapters:
    after_options += ["AFTER", COUNTS, call("JOB.ADD", COUNTS, chapter)]
total_job_id = call("JOB.ADD", TOTALS, "the book", *after_options)

with ThreadPoolExecutor() as pool:
    workers = [pool.submit(work_until_idle) for _ in range(3)]
    outcome = to_dict(call("JOB.WAIT", TOTALS, total_job_id, 10_000))
    for worker in workers:
        worker.result()

assert (outcome["state"], outcome["result"]) == ("done", "11")
