"""Rows without persistence: commands, pub/sub, memory usage and pauses."""

from bench.harness.load import Load, make_fill, make_pipeline
from bench.harness.measurements import (
    BytesPerItem,
    CpuPerOperation,
    IdleCpu,
    MedianLatency,
    PauseWhileDeleting,
    PauseWhileFilling,
)
from bench.harness.rows import (
    REDIS_PEERS,
    AbsoluteTarget,
    RatioTarget,
    Row,
    ServerSetup,
)
from bench.harness.servers import ServerKind

ALL_LIVE = (ServerKind.ALL_LIVE,)
NATS = (ServerKind.NATS,)

DIRECTORY_TARGET = AbsoluteTarget(minimum=10e6)
PAUSE_TARGET = AbsoluteTarget(maximum=10e6)  # Nanoseconds.
TARGET_1X = RatioTarget(1)
TARGET_2X = RatioTarget(2)
TARGET_BY_DEPTH = {
    1: RatioTarget(1.1, or_baseline=True),
    16: RatioTarget(2, or_baseline=True),
    64: RatioTarget(3),
}

QUEUE_COUNT = 8
BACKLOG_LENGTH = 1000
LARGE_ITEM_COUNT = 10_000_000

SET = "SET key:{key} {value} -> +OK"
SET_EX = "SET key:{key} {value} EX 3600 -> +OK"
LPUSH = "LPUSH queue:{key} {value} -> :"
RPOP = "RPOP queue:{key} -> $64"
BRPOP = "BRPOP urgent:{key} high:{key} queue:{key} 1 -> *2"
INCR = "INCR key:{key} -> :"
SADD = "SADD set key:{key} -> :1"
ZADD = "ZADD board 1{key} key:{key} -> :1"
ZADD_DELAYED = "ZADD delayed 1{due} job:{serial} -> :1"

EMPTY = ServerSetup()
STRINGS = ServerSetup((make_fill(SET),))
EXPIRING = ServerSetup((make_fill(SET_EX),))
COUNTERS = ServerSetup((make_fill(INCR),))
BACKLOGS = ServerSetup(
    (
        make_fill(
            f"LPUSH queue:{{key}}{' {value}' * BACKLOG_LENGTH} -> :", keys=QUEUE_COUNT
        ),
    )
)
HASHES = ServerSetup(
    (make_fill("HSET key:{key} name ada visits 42 token {value} -> :3"),)
)
MEMBERS = ServerSetup((make_fill(SADD),))
LEADERBOARD = ServerSetup((make_fill(ZADD),))
DELAYED = ServerSetup((make_fill(ZADD_DELAYED),))


def make_command_row(
    name: str,
    title: str,
    setup: ServerSetup,
    *steps: str,
    target: RatioTarget | None = None,
    **load_options: int,
) -> Row:
    """Measures pipelined `steps`. With `target`, also runs with --passivate no."""
    measurement = CpuPerOperation(make_pipeline(*steps, **load_options))
    if target is None:
        return Row(name, title, measurement, setup)
    return Row(name, title, measurement, setup, (target,), ALL_LIVE)


def make_large_value_rows(label: str, **load_options: int) -> list[Row]:
    setup = ServerSetup((make_fill(SET, **load_options),))
    get = f"GET key:{{key}} -> ${load_options['value_bytes']}"
    suffix = label.replace(" ", "").lower()
    return [
        Row(
            f"{command.lower()}-{suffix}",
            f"{command} of {label}, depth {load_options['depth']}",
            CpuPerOperation(make_pipeline(step, **load_options)),
            setup,
        )
        for command, step in (("GET", get), ("SET", SET))
    ]


def make_memory_row(name: str, item: str, step: str, min_ratio: float) -> Row:
    return Row(
        f"memory-{name}",
        f"Resident bytes per {item}",
        BytesPerItem(make_fill(step, value_bytes=32)),
        targets=(RatioTarget(min_ratio),),
        extra_servers=ALL_LIVE,
    )


def make_deletion_row(name: str, type_name: str, command: str, item: str) -> Row:
    """Fills the key with 10 items per command; `#` in `item` becomes 0 to 9."""
    items = " ".join(item.replace("#", str(digit)) for digit in range(10))
    fill = make_fill(f"{command} huge {items} -> :", keys=LARGE_ITEM_COUNT // 10)
    return Row(
        f"pause-{name}",
        f"Longest pause deleting a 10M-item {type_name}",
        PauseWhileDeleting("huge", fill),
        targets=(PAUSE_TARGET,),
    )


STRING_ROWS = [
    Row(
        f"{command.lower()}-{depth}",
        f"{command}, depth {depth}",
        CpuPerOperation(make_pipeline(step, depth=depth)),
        STRINGS,
        (target,),
        (*ALL_LIVE, ServerKind.CANNED),
    )
    for command, step in (("GET", "GET key:{key} -> $64"), ("SET", SET))
    for depth, target in TARGET_BY_DEPTH.items()
]

COMMAND_ROWS = [
    make_command_row(
        "mget", "MGET of 10 keys", STRINGS, f"MGET{' key:{any}' * 10} -> *10"
    ),
    make_command_row(
        "multi",
        "MULTI, GET, SET, EXEC",
        STRINGS,
        "MULTI -> +OK",
        "GET key:{any} -> +QUEUED",
        "SET key:{key} {value} -> +QUEUED",
        "EXEC -> *2",
    ),
    make_command_row("set-ex", "SET EX", EXPIRING, SET_EX),
    make_command_row("incr", "INCR", COUNTERS, INCR),
    make_command_row(
        "lpush-rpop",
        "LPUSH + RPOP",
        BACKLOGS,
        LPUSH,
        RPOP,
        keys=QUEUE_COUNT,
        target=TARGET_2X,
    ),
    make_command_row(
        "lpush-brpop",
        "LPUSH + three-key BRPOP",
        BACKLOGS,
        LPUSH,
        BRPOP,
        keys=QUEUE_COUNT,
        target=TARGET_2X,
    ),
    make_command_row(
        "lrange",
        "LRANGE of 100 items",
        BACKLOGS,
        "LRANGE queue:{key} 0 99 -> *100",
        keys=QUEUE_COUNT,
    ),
    make_command_row(
        "lpush-rpop-drained",
        "LPUSH + RPOP, without a backlog",
        EMPTY,
        LPUSH,
        RPOP,
        keys=QUEUE_COUNT,
    ),
    make_command_row(
        "lpush-rpop-spread",
        "LPUSH + RPOP over 1M lists",
        ServerSetup((make_fill(LPUSH),)),
        LPUSH,
        RPOP,
    ),
    make_command_row(
        "hset", "HSET", HASHES, "HSET key:{key} token {value} -> :0", target=TARGET_2X
    ),
    make_command_row(
        "hgetall", "HGETALL of three fields", HASHES, "HGETALL key:{key} -> *6"
    ),
    make_command_row(
        "sismember", "SISMEMBER, 1M members", MEMBERS, "SISMEMBER set key:{key} -> :1"
    ),
    make_command_row(
        "sadd-srem",
        "SADD + SREM, 1M members",
        MEMBERS,
        "SADD set new:{serial} -> :1",
        "SREM set new:{serial} -> :1",
    ),
    make_command_row(
        "zadd-zpopmin",
        "ZADD + ZPOPMIN, 1M members",
        DELAYED,
        ZADD_DELAYED,
        "ZPOPMIN delayed -> *2",
        target=TARGET_2X,
    ),
    make_command_row(
        "zrangebyscore",
        "ZRANGEBYSCORE of 10, 1M members",
        LEADERBOARD,
        "ZRANGEBYSCORE board 1{key} +inf LIMIT 0 10 -> *",
        target=TARGET_2X,
    ),
    make_command_row(
        "zscore", "ZSCORE, 1M members", LEADERBOARD, "ZSCORE board key:{key} -> $"
    ),
    make_command_row(
        "zrank", "ZRANK, 1M members", LEADERBOARD, "ZRANK board key:{key} -> :"
    ),
    make_command_row(
        "zincrby",
        "ZINCRBY, 1M members",
        LEADERBOARD,
        "ZINCRBY board 1000 key:{key} -> $",
    ),
]

MESSAGE_ROWS = [
    Row(
        "fan-out",
        "PUBLISH to 50 subscribers",
        CpuPerOperation(Load(("publish", "orders"), keys=1)),
        targets=(RatioTarget(1.5),),
        extra_servers=NATS,
    ),
    Row(
        "patterns",
        "PUBLISH with 10,000 pattern subscriptions",
        CpuPerOperation(
            Load(
                ("publish", "tenant.{key}.orders", "--pattern", "tenant.{key}.*"),
                keys=10_000,
                connections=1,
            )
        ),
        targets=(RatioTarget(100, REDIS_PEERS), RatioTarget(1.5, NATS)),
        extra_servers=NATS,
    ),
    Row(
        "hand-over",
        "Median latency from a push to a blocked worker",
        MedianLatency(Load(("hand-over",))),
    ),
]

ROWS = [
    *STRING_ROWS,
    *COMMAND_ROWS,
    *make_large_value_rows("16 KB", value_bytes=16 << 10, keys=10_000, depth=1),
    *make_large_value_rows("1 MB", value_bytes=1 << 20, keys=200, depth=1),
    *MESSAGE_ROWS,
    make_memory_row("string", "32-byte string", SET, 1.1),
    make_memory_row("ttl", "32-byte string with a TTL", SET_EX, 1.2),
    make_memory_row(
        "hash",
        "three-field hash",
        "HSET key:{key} name Ada-Lovelace email ada@example.com visits 42 -> :3",
        1.1,
    ),
    make_memory_row("zset", "sorted-set member", ZADD, 1.2),
    Row(
        "pause-growth",
        "Longest pause growing to 10M keys",
        PauseWhileFilling(make_fill(SET, keys=LARGE_ITEM_COUNT, value_bytes=8)),
        targets=(PAUSE_TARGET,),
    ),
    make_deletion_row("list", "list", "RPUSH", "key#{key}"),
    make_deletion_row("hash", "hash", "HSET", "key#{key} 1"),
    make_deletion_row("set", "set", "SADD", "key#{key}"),
    make_deletion_row("zset", "sorted set", "ZADD", "1{serial}# key#{key}"),
    Row(
        "idle",
        "CPU utilization with 10,000 blocked clients",
        IdleCpu(10_000),
        targets=(AbsoluteTarget(maximum=0.5),),
    ),
]
