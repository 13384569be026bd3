"""A cart as a hash of quantities. It expires if abandoned and is checked out once."""

import os

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
client = redis.Redis("127.0.0.1", PORT, decode_responses=True)

CART = "example:cart:ada"
WEEK_SECONDS = 7 * 24 * 60 * 60
PRICES = {"tea": 4, "mug": 9, "kettle": 30}


def add_product(product: str, quantity: int = 1) -> None:
    transaction = client.pipeline()
    transaction.hincrby(CART, product, quantity).expire(CART, WEEK_SECONDS)
    new_quantity, _ = transaction.execute()
    print(f"{product}: {new_quantity} in the cart")


def remove_product(product: str) -> None:
    client.hdel(CART, product)
    print(f"{product}: removed")


def check_out() -> int:
    """Reads and deletes the cart atomically, so a repeated request charges once."""
    items, _ = client.pipeline().hgetall(CART).delete(CART).execute()
    total = sum(PRICES[product] * int(quantity) for product, quantity in items.items())
    print(f"to pay: {total} euros")
    return total


client.delete(CART)
add_product("tea", 2)
add_product("kettle")
add_product("mug")
add_product("tea")
remove_product("kettle")
assert client.ttl(CART) > 0
assert check_out() == 3 * 4 + 9
assert check_out() == 0
