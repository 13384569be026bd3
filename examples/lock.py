"""A lock with a lease, which only its holder can release."""

import os
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
client = redis.Redis("127.0.0.1", PORT, decode_responses=True)

LOCK = "example:account:lock"
BALANCE = "example:account:balance"


def acquire_lock(lease_ms: int = 30_000) -> str:
    token = secrets.token_hex(16)
    while not client.set(LOCK, token, nx=True, px=lease_ms):
        time.sleep(0.005)
    return token


def release_lock(token: str) -> bool:
    """WATCH aborts the deletion if another client acquires the lock after the GET."""
    with client.pipeline() as transaction:
        transaction.watch(LOCK)
        if transaction.get(LOCK) != token:
            return False
        transaction.multi()
        try:
            return transaction.delete(LOCK).execute() == [1]
        except redis.WatchError:
            return False


def deposit_amount(amount: int) -> None:
    token = acquire_lock()
    try:
        client.set(BALANCE, int(client.get(BALANCE)) + amount)
    finally:
        release_lock(token)


client.delete(LOCK)
client.set(BALANCE, 0)
with ThreadPoolExecutor(4) as pool:
    list(pool.map(deposit_amount, [5] * 40))
print(f"40 deposits of 5 from four threads leave {client.get(BALANCE)}")
assert client.get(BALANCE) == "200"

expired_token = acquire_lock(lease_ms=50)
current_token = acquire_lock()
print("the first holder's lease expired, and another client acquired the lock")
assert not release_lock(expired_token)
assert release_lock(current_token)
