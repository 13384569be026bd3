"""A fixed-window rate limit on each account's login attempts."""

import os

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
client = redis.Redis("127.0.0.1", PORT, decode_responses=True)

KEY_PREFIX = "example:login-attempts:"
MAX_ATTEMPTS = 3
WINDOW_SECONDS = 60


def is_attempt_allowed(account: str) -> bool:
    key = KEY_PREFIX + account
    transaction = client.pipeline()
    transaction.incr(key)
    # Set by the first attempt only.
    transaction.expire(key, WINDOW_SECONDS, nx=True)
    transaction.ttl(key)
    attempt_count, _, seconds_left = transaction.execute()
    if attempt_count > MAX_ATTEMPTS:
        print(f"{account}: too many attempts, try again in {seconds_left} s")
        return False
    print(f"{account}: attempt {attempt_count} of {MAX_ATTEMPTS}")
    return True


client.delete(KEY_PREFIX + "ada", KEY_PREFIX + "grace")
assert [is_attempt_allowed("ada") for _ in range(5)] == [True, True, True, False, False]
assert 0 < client.ttl(KEY_PREFIX + "ada") <= WINDOW_SECONDS
assert is_attempt_allowed("grace")
