"""Rows for bitmaps, HyperLogLog, geospatial indexes, SORT and LCS."""

from bench.catalog.in_memory import TARGET_1X, TARGET_2X
from bench.catalog.scripts import make_evalsha
from bench.harness.load import make_fill, make_pipeline
from bench.harness.measurements import CpuPerOperation
from bench.harness.rows import RatioTarget, Row, ServerSetup


# A seeded random generator in Lua, so that every server gets the same data.
RANDOM_FUNCTION = """
local state = 1
local function rand(limit)
  state = state * 48271 % 2147483647
  return state % limit
end
"""

# Sparse: 10,000 ones among 100 million bits. Dense: 1 MB with every other bit set.
BITMAPS = (
    RANDOM_FUNCTION
    + """
for _, name in ipairs({'a', 'b'}) do
  for n = 1, 10000 do redis.call('SETBIT', 'sparse:' .. name, rand(1e8), 1) end
  redis.call('SET', 'dense:' .. name, string.rep('U', 2 ^ 20))
end
return redis.call('SETRANGE', 'flags', 13e6, 'x')
"""
)

HYPERLOGLOGS = """
for n = 1, 100000 do redis.call('PFADD', 'day:' .. n % 2, n) end
return 1
"""

# 100,000 locations in one square degree: about 70 are within 1.5 km of any point.
LOCATIONS = (
    RANDOM_FUNCTION
    + """
for n = 1, 100000 do
  local member = string.format('place:%08d', n - 1)
  redis.call('GEOADD', 'map', 13 + rand(1e6) / 1e6, 38 + rand(1e6) / 1e6, member)
end
return 1
"""
)

ITEMS = (
    RANDOM_FUNCTION
    + """
for n = 1, 1000 do
  local id = rand(1e6)
  redis.call('RPUSH', 'ids', id)
  redis.call('HSET', 'user:' .. id, 'age', rand(100), 'name', 'user' .. n)
  redis.call('APPEND', 'text:' .. n % 2, string.char(97 + rand(26)))
end
return 1
"""
)


def make_script_setup(script: str) -> ServerSetup:
    return ServerSetup(
        (make_fill(make_evalsha(script, "0 -> :"), keys=1),), scripts=(script,)
    )


def make_row(
    name: str,
    title: str,
    setup: ServerSetup,
    *steps: str,
    target: RatioTarget = TARGET_1X,
    **load_options: int,
) -> Row:
    return Row(
        name,
        title,
        CpuPerOperation(make_pipeline(*steps, **load_options)),
        setup,
        (target,),
    )


def make_slow_command_row(
    name: str,
    title: str,
    setup: ServerSetup,
    step: str,
    target: RatioTarget = TARGET_1X,
) -> Row:
    """For slow commands, with which a deep pipeline would exceed the round duration."""
    return make_row(name, title, setup, step, target=target, depth=4, connections=4)


def make_bitmap_rows(density: str, size: str, target: RatioTarget) -> list[Row]:
    return [
        make_slow_command_row(
            f"{command.split()[0].lower()}-{density}",
            f"{command.split()[0]}, {size}",
            make_script_setup(BITMAPS),
            f"{command} -> :",
            target,
        )
        for command in (
            f"BITCOUNT {density}:a",
            f"BITOP OR both {density}:a {density}:b",
        )
    ]


ROWS = [
    *make_bitmap_rows("sparse", "10,000 of 100M bits set", TARGET_2X),
    *make_bitmap_rows("dense", "1 MB, half set", TARGET_1X),
    make_row(
        "setbit",
        "SETBIT",
        make_script_setup(BITMAPS),
        "SETBIT flags 1{any} 1 -> :",
        "SETBIT flags 1{any} 0 -> :",
    ),
    make_row(
        "getbit-sparse",
        "GETBIT, sparse",
        make_script_setup(BITMAPS),
        "GETBIT sparse:a 9{digit}{digit}{digit}{digit}{digit}{digit}{digit} -> :",
    ),
    make_row(
        "bitfield",
        "BITFIELD",
        make_script_setup(BITMAPS),
        "BITFIELD flags INCRBY u8 1{key} 1 -> *1",
    ),
    make_row(
        "pfadd-dense",
        "PFADD, dense",
        make_script_setup(HYPERLOGLOGS),
        "PFADD day:0 user:{key} -> :",
        target=TARGET_2X,
    ),
    make_row(
        "pfadd-sparse",
        "PFADD, 1,000 elements to a key",
        make_script_setup(HYPERLOGLOGS),
        "PFADD page:{key} user:{any} -> :",
        target=TARGET_2X,
        keys=1000,
    ),
    make_slow_command_row(
        "pfcount",
        "PFCOUNT of two keys",
        make_script_setup(HYPERLOGLOGS),
        "PFCOUNT day:0 day:1 -> :",
    ),
    make_slow_command_row(
        "pfmerge",
        "PFMERGE of two keys",
        make_script_setup(HYPERLOGLOGS),
        "PFMERGE all day:0 day:1 -> +OK",
    ),
    make_slow_command_row(
        "geosearch",
        "GEOSEARCH, nearest 10 of 70",
        make_script_setup(LOCATIONS),
        "GEOSEARCH map FROMLONLAT 13.5{digit} 38.5{digit} BYRADIUS 1.5 km"
        " COUNT 10 WITHDIST -> *10",
    ),
    make_row(
        "geoadd",
        "GEOADD",
        make_script_setup(LOCATIONS),
        "GEOADD moving 13.{digit}{digit} 38.{digit}{digit} car:{key} -> :",
        keys=100_000,
    ),
    make_slow_command_row(
        "sort", "SORT of 1,000 numbers", make_script_setup(ITEMS), "SORT ids -> *1000"
    ),
    make_slow_command_row(
        "sort-by",
        "SORT of 1,000 by a field, first 10",
        make_script_setup(ITEMS),
        "SORT ids BY user:*->age LIMIT 0 10 GET user:*->name -> *10",
    ),
    make_slow_command_row(
        "lcs",
        "LCS of two 500-byte strings",
        make_script_setup(ITEMS),
        "LCS text:0 text:1 LEN -> :",
    ),
]
