"""Delayed jobs. A sorted set holds their ids, scored by due time.

With Redis a worker polls that set. Troupe's ZPOPDUE claims due jobs atomically, and
BZPOPDUE blocks until a job is due.
"""

import os
import time

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
client = redis.Redis("127.0.0.1", PORT, decode_responses=True)

PAYLOADS = "example:reminders:payloads"
SCHEDULE = "example:reminders:schedule"
DAY_MS = 24 * 60 * 60 * 1000


def get_server_time_ms() -> int:
    seconds, microseconds = client.time()
    return seconds * 1000 + microseconds // 1000


def schedule_job(job_id: str, payload: str, delay_ms: int) -> int:
    due_ms = get_server_time_ms() + delay_ms
    client.pipeline().hset(PAYLOADS, job_id, payload).zadd(
        SCHEDULE, {job_id: due_ms}
    ).execute()
    return due_ms


def run_job(job_id: str) -> str:
    payload, _ = (
        client.pipeline().hget(PAYLOADS, job_id).hdel(PAYLOADS, job_id).execute()
    )
    print(f"{job_id}: {payload}")
    return payload


def take_by_polling() -> str:
    while True:
        for job_id in client.zrangebyscore(
            SCHEDULE, "-inf", get_server_time_ms(), start=0, num=1
        ):
            # Succeeds for only one concurrent worker.
            if client.zrem(SCHEDULE, job_id):
                return job_id
        time.sleep(0.02)


def take_if_due() -> str | None:
    job_and_score = client.execute_command("ZPOPDUE", SCHEDULE)
    return job_and_score[0] if job_and_score else None


def take_when_due() -> str:
    _key, job_id, _score = client.execute_command("BZPOPDUE", SCHEDULE, 0)
    return job_id


client.delete(PAYLOADS, SCHEDULE)
schedule_job("job-1", "renew the domain", DAY_MS)

print("Polling with ZRANGEBYSCORE")
due_ms = schedule_job("job-2", "check the oven", 100)
assert run_job(take_by_polling()) == "check the oven" and get_server_time_ms() >= due_ms

print("Catching up with ZPOPDUE")
schedule_job("job-3", "water the plants", -1000)
schedule_job("job-4", "feed the cat", -DAY_MS)
overdue = [run_job(job_id) for job_id in iter(take_if_due, None)]
assert overdue == ["feed the cat", "water the plants"]

print("Waiting with BZPOPDUE")
due_ms = schedule_job("job-5", "pour the tea", 100)
assert run_job(take_when_due()) == "pour the tea" and get_server_time_ms() >= due_ms

assert client.zrange(SCHEDULE, 0, -1) == ["job-1"]
