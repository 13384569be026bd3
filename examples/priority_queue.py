"""A priority queue: BRPOP pops from the first non-empty list among its keys."""

import os

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
client = redis.Redis("127.0.0.1", PORT, decode_responses=True)

QUEUES = {
    priority: f"example:tickets:{priority}" for priority in ("high", "normal", "low")
}


def submit_ticket(priority: str, ticket: str) -> None:
    client.lpush(QUEUES[priority], ticket)


def pop_ticket() -> str | None:
    popped = client.brpop(list(QUEUES.values()), timeout=0.1)
    if popped is None:
        return None
    queue, ticket = popped
    print(f"{queue}: {ticket}")
    return ticket


client.delete(*QUEUES.values())
submit_ticket("low", "fix a typo")
submit_ticket("normal", "reset a password")
submit_ticket("normal", "resend an invoice")
assert pop_ticket() == "reset a password"

submit_ticket("high", "the site is down")
remaining = list(iter(pop_ticket, None))
assert remaining == ["the site is down", "resend an invoice", "fix a typo"]
