"""A leaderboard as a sorted set: the top players, and the ranks around a player."""

import os

import redis

PORT = int(os.environ.get("TROUPE_PORT", 6379))
client = redis.Redis("127.0.0.1", PORT, decode_responses=True)

LEADERBOARD = "example:leaderboard"


def add_points(player: str, points: int) -> None:
    client.zincrby(LEADERBOARD, points, player)


def show_ranks(first_index: int, last_index: int) -> list[tuple[str, float]]:
    rows = client.zrevrange(LEADERBOARD, first_index, last_index, withscores=True)
    for rank, (player, points) in enumerate(rows, start=first_index + 1):
        print(f"  {rank}. {player:8} {points:4.0f}")
    return [(player, points) for player, points in rows]


def show_ranks_around(player: str) -> list[tuple[str, float]]:
    rank = client.zrevrank(LEADERBOARD, player)
    return show_ranks(max(rank - 1, 0), rank + 1)


client.delete(LEADERBOARD)
client.zadd(
    LEADERBOARD, {"ada": 120, "alan": 90, "grace": 150, "edsger": 60, "john": 30}
)
add_points("alan", 75)
add_points("barbara", 45)

print("The top three")
assert show_ranks(0, 2) == [("alan", 165), ("grace", 150), ("ada", 120)]
print("Around barbara")
assert show_ranks_around("barbara") == [("edsger", 60), ("barbara", 45), ("john", 30)]
