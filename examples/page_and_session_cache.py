"""A cache of rendered pages, and sessions with sliding expiration."""

import json
import os
import secrets

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
client = redis.Redis("127.0.0.1", PORT, decode_responses=True)

PAGE_PREFIX = "example:page:"
SESSION_PREFIX = "example:session:"
PAGE_TTL_SECONDS = 300
SESSION_TTL_SECONDS = 1800
prices = {"kettle": 30}  # Replaces the application's database.


def get_product_page(product: str) -> str:
    page = client.get(PAGE_PREFIX + product)
    print(f"/{product}: {'from the cache' if page else 'rendered'}")
    if page is None:
        page = f"<h1>{product}: {prices[product]} euros</h1>"
        client.set(PAGE_PREFIX + product, page, ex=PAGE_TTL_SECONDS)
    return page


def log_in(user: str) -> str:
    token = secrets.token_hex(16)
    client.set(
        SESSION_PREFIX + token, json.dumps({"user": user}), ex=SESSION_TTL_SECONDS
    )
    return token


def get_current_user(token: str) -> str | None:
    # Also resets the TTL.
    session = client.getex(SESSION_PREFIX + token, ex=SESSION_TTL_SECONDS)
    user = json.loads(session)["user"] if session else None
    print(f"the session belongs to {user or 'nobody'}")
    return user


client.delete(PAGE_PREFIX + "kettle")
assert "30 euros" in get_product_page("kettle")
prices["kettle"] = 25
assert "30 euros" in get_product_page("kettle")  # Stale until it expires or is deleted.
client.delete(PAGE_PREFIX + "kettle")
assert "25 euros" in get_product_page("kettle")

token = log_in("ada")
client.expire(SESSION_PREFIX + token, 60)  # Simulate 29 minutes of inactivity.
assert get_current_user(token) == "ada"
assert client.ttl(SESSION_PREFIX + token) > 60
client.delete(SESSION_PREFIX + token)  # Log out.
assert get_current_user(token) is None
