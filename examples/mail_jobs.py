"""An e-mail queue with retries. Undeliverable mail is dead-lettered for an operator.

The server counts attempts and applies the backoff. The worker only reports results.
"""

import os

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
call = redis.Redis("127.0.0.1", PORT, decode_responses=True).execute_command

QUEUE = "example:mail"
remaining_failures = {"grace@example.org": 2}
sent = []


def send_mail(address: str) -> None:
    if "@" not in address:
        raise ValueError(f"invalid address: {address}")
    if remaining_failures.get(address):
        remaining_failures[address] -= 1
        raise ConnectionError("the mail server is busy")
    sent.append(address)


def work_until_idle() -> None:
    while jobs := call("JOB.TAKE", "BLOCK", 500, "QUEUES", QUEUE):
        queue, job_id, token, attempt, address, _lease_ms = jobs[0]
        try:
            send_mail(address)
        except ConnectionError as error:
            state = call("JOB.FAIL", queue, job_id, token, str(error))
        except ValueError as error:
            state = call("JOB.FAIL", queue, job_id, token, str(error), "FATAL")
        else:
            call("JOB.ACK", queue, job_id, token)
            state = "done"
        print(f"{address}, attempt {attempt}: {state}")


call("DEL", QUEUE)
call("QUEUE.CONFIG", QUEUE, "ATTEMPTS", 5, "BACKOFF", 20, 100)
for recipient in ["ada@example.org", "grace@example.org", "alan.example.org"]:
    call("JOB.ADD", QUEUE, recipient)
work_until_idle()
assert sorted(sent) == ["ada@example.org", "grace@example.org"]

_cursor, (fields,) = call("JOB.LIST", QUEUE, "dead")
dead_job = fields if isinstance(fields, dict) else dict(zip(fields[::2], fields[1::2]))
print(f"dead: {dead_job['payload']}, because of {dead_job['errors']}")
call("JOB.UPDATE", QUEUE, dead_job["id"], "PAYLOAD", "alan@example.org")
call("JOB.RETRY", QUEUE, dead_job["id"])
work_until_idle()
assert sent[2:] == ["alan@example.org"]
