"""Friends as sets: mutual friends and friend suggestions."""

import os

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
client = redis.Redis("127.0.0.1", PORT, decode_responses=True)


def get_friends_key(person: str) -> str:
    return f"example:friends:{person}"


def add_friend(person: str, other: str) -> None:
    transaction = client.pipeline()
    transaction.sadd(get_friends_key(person), other)
    transaction.sadd(get_friends_key(other), person)
    transaction.execute()


def get_mutual_friends(person: str, other: str) -> list[str]:
    return sorted(client.sinter(get_friends_key(person), get_friends_key(other)))


def suggest_friends(person: str) -> list[str]:
    friends = client.smembers(get_friends_key(person))
    friends_of_friends = client.sunion([get_friends_key(friend) for friend in friends])
    return sorted(set(friends_of_friends) - {person, *friends})


friend_lists = {"ada": ["charles", "mary", "alan"], "grace": ["mary", "alan", "howard"]}
client.delete(
    *map(get_friends_key, ["ada", "grace", "charles", "mary", "alan", "howard"])
)
for person, friend_list in friend_lists.items():
    for friend in friend_list:
        add_friend(person, friend)

shared = get_mutual_friends("ada", "grace")
print(f"ada and grace both know {' and '.join(shared)}")
assert shared == ["alan", "mary"]

suggested = suggest_friends("charles")
print(f"charles may know {' and '.join(suggested)}")
assert suggested == ["alan", "mary"]
assert suggest_friends("ada") == ["grace"]
