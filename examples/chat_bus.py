"""Chat rooms as channels. A moderator subscribes to every room with one pattern."""

import os

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
client = redis.Redis("127.0.0.1", PORT, decode_responses=True)

ROOM_PREFIX = "example:chat:"


def join_room(room: str) -> redis.client.PubSub:
    subscriber = client.pubsub()
    subscribe = subscriber.psubscribe if "*" in room else subscriber.subscribe
    subscribe(ROOM_PREFIX + room)
    subscriber.get_message(timeout=10)  # Wait for the subscription's confirmation.
    return subscriber


def publish_message(room: str, text: str) -> int:
    """Returns the number of subscribers that received the message."""
    return client.publish(ROOM_PREFIX + room, text)


def receive_message(name: str, subscriber: redis.client.PubSub) -> str:
    message = subscriber.get_message(timeout=10)
    room = message["channel"].removeprefix(ROOM_PREFIX)
    print(f"{name} received in {room}: {message['data']}")
    return message["data"]


ada, grace, moderator = join_room("engines"), join_room("compilers"), join_room("*")

assert publish_message("engines", "the cards have arrived") == 2
assert publish_message("compilers", "found a moth") == 2
assert publish_message("lobby", "is anyone here?") == 1

assert receive_message("ada", ada) == "the cards have arrived"
assert receive_message("grace", grace) == "found a moth"
received = [receive_message("the moderator", moderator) for _ in range(3)]
assert received == ["the cards have arrived", "found a moth", "is anyone here?"]
