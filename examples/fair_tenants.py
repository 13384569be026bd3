"""One tenant's backlog does not delay the jobs of other tenants.

Groups are served round robin, and GROUP-CONCURRENCY limits each group's active jobs.
"""

import os
from collections import Counter

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
call = redis.Redis("127.0.0.1", PORT, decode_responses=True).execute_command

QUEUE = "example:exports"
backlog = {"megacorp": 50, "bakery": 2, "florist": 1}

call("DEL", QUEUE)
call("QUEUE.CONFIG", QUEUE, "GROUP-CONCURRENCY", 3)
for tenant, export_count in backlog.items():
    for _ in range(export_count):
        call("JOB.ADD", QUEUE, tenant, "GROUP", tenant)

rounds = []
while jobs := call("JOB.TAKE", "COUNT", 10, "QUEUES", QUEUE):
    rounds.append([job[4] for job in jobs])
    for queue, job, token, *_ in jobs:
        call("JOB.ACK", queue, job, token)

print(f"ten workers first run {rounds[0]}")
print(f"megacorp's other exports take {len(rounds) - 1} more rounds")
assert rounds[0][:3] == ["megacorp", "bakery", "florist"]
assert all(running.count("megacorp") <= 3 for running in rounds)
assert Counter(sum(rounds, [])) == backlog
