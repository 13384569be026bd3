"""The data sets of the sweep, and the cases that run on each."""

import hashlib
from dataclasses import dataclass, replace

from bench.harness.load import Load, make_fill
from bench.sweep import cases

SCRIPT = "return redis.call(unpack(ARGV))"
SCRIPT_HASH = hashlib.sha1(SCRIPT.encode()).hexdigest()
RESTORE = (
    "return(redis.call('RESTORE','restored',0,redis.call('DUMP',KEYS[1]),'REPLACE'))"
)
LIBRARY = (
    "#!lua name=sweep\nredis.register_function{function_name='fetch',"
    " callback=function(keys) return redis.call('GET', keys[1]) end,"
    " flags={'no-writes'}}"
)
LONG_PREFIX = "a/long/prefix/that/all/of/these/keys/share/with/each/other"
FRACTION = "{digit}" * 5


@dataclass(frozen=True)
class DataSet:
    name: str
    size: int
    case_lines: str
    fills: tuple[str, ...]  # Each runs once for every key, in order.
    value_bytes: int = 64

    @property
    def has_peers(self) -> bool:
        return self.case_lines != cases.JOBS

    def expand_placeholders(self, text: str) -> str:
        for name, value in {
            "<size>": self.size,
            "<half>": self.size // 2,
            "<half+9>": self.size // 2 + 9,
            "<script>": SCRIPT_HASH,
            "<restore>": RESTORE,
        }.items():
            text = text.replace(name, str(value))
        return text

    def get_cases(self) -> list[str]:
        return self.case_lines.replace("\n\n", "\n").strip().splitlines()

    def make_fill_loads(self) -> list[Load]:
        """A step with the prefix "once " runs once instead of once per key."""
        return [
            replace(
                make_fill(
                    f"{self.expand_placeholders(step.removeprefix('once '))} -> ?",
                    keys=1 if step.startswith("once ") else self.size,
                    value_bytes=self.value_bytes,
                ),
                connections=1,
                depth=min(1000, (1 << 20) // self.value_bytes),
            )
            for step in self.fills
        ]


STRING_FILLS = ("SET key:{key} {value}", "SET timed:{key} {value} EX 3600")
FAMILIES = {
    "lists": (
        cases.LISTS,
        "RPUSH list m:{key}",
        "RPUSH numbers 1{key}",
        "RPUSH marked m:{key}",
        "once LSET marked <half> middle",
    ),
    "hashes": (
        cases.HASHES,
        "HSET hash m:{key} 1",
        "HSET timed m:{key} 1",
        "HEXPIRE timed 3600 FIELDS 1 m:{key}",
    ),
    "sets": (
        cases.SETS,
        "SADD set m:{key}",
        "SADD set2 m:{any}",
        "SADD pool m:{key}",
        "SADD ints 1{key}",
    ),
    "sorted sets": (
        cases.SORTED_SETS,
        "ZADD zset 1{key} m:{key}",
        "ZADD zset2 1{key} m:{any}",
        "ZADD lex 0 m:{key}",
    ),
    "streams": (
        cases.STREAMS,
        "XADD stream 1{serial} field value",
        "XADD log * field value",
        "XADD holes 1{serial} field value",
        "once XGROUP CREATE stream all 0",
        "once XREADGROUP GROUP all ada STREAMS stream >",
    ),
    "bitmaps, HyperLogLog and geo": (
        cases.BITMAPS_HYPERLOGLOG_GEO,
        "APPEND bits U",
        "once BITOP XOR zeros bits bits",
        "once BITOP NOT ones zeros",
        "PFADD sketch m:{key}",
        "PFADD sketch2 n:{key}",
        f"GEOADD map 13.{FRACTION} 38.{FRACTION} m:{{key}}",
    ),
    "jobs": (cases.JOBS, "JOB.ADD jobs {value} ID m:{key}"),
}

DATA_SETS = [
    DataSet(
        "strings of 64 B",
        500_000,
        cases.STRINGS + cases.KEYSPACE,
        (*STRING_FILLS, f"SET {LONG_PREFIX}/{{key}} {{value}}"),
    ),
    DataSet("strings of 16 KB", 2000, cases.STRINGS, STRING_FILLS, 16 << 10),
    *(
        DataSet(f"{family} of {size:,}", size, case_lines, tuple(fills))
        for size in (10, 10_000, 1_000_000)
        for family, (case_lines, *fills) in FAMILIES.items()
    ),
]
