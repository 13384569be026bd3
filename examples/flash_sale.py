"""A flash sale: one transaction decrements the stock and adds the order's job.

No item is oversold, and a crash cannot leave a sold item without a shipping job.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
client = redis.Redis("127.0.0.1", PORT, decode_responses=True)

STOCK = "example:sale:stock"
ORDERS = "example:sale:orders"


def buy_item(customer: str) -> bool:
    def try_purchase(transaction: Any) -> bool:
        if int(transaction.get(STOCK)) == 0:
            return False
        transaction.multi()
        transaction.decr(STOCK)
        transaction.execute_command("JOB.ADD", ORDERS, customer)
        return True

    # Retries `try_purchase` if another client changed the stock concurrently.
    return bool(client.transaction(try_purchase, STOCK, value_from_callable=True))


client.delete(ORDERS)
client.set(STOCK, 10)
customers = [f"customer-{number}" for number in range(100)]
with ThreadPoolExecutor(16) as pool:
    winners = [
        name for name, won in zip(customers, pool.map(buy_item, customers)) if won
    ]

shipped = []
jobs = client.execute_command("JOB.TAKE", "COUNT", 100, "QUEUES", ORDERS)
for queue, job_id, token, _attempt, winner, _lease_ms in jobs:
    shipped.append(winner)
    client.execute_command("JOB.ACK", queue, job_id, token)

print(f"{len(customers)} customers tried, and {len(shipped)} orders were shipped")
assert len(winners) == 10
assert sorted(shipped) == sorted(winners)
assert client.get(STOCK) == "0"
