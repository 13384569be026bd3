"""Rows for migration from Redis: DUMP, RESTORE and import."""

from bench.catalog.in_memory import HASHES, SET, STRINGS, TARGET_1X, make_command_row
from bench.catalog.scripts import make_evalsha
from bench.harness.import_measurement import ImportTime
from bench.harness.load import make_fill
from bench.harness.rows import Row, ServerSetup

# A DUMP payload is binary and cannot be written in a step, so a script copies it.
COPY_SCRIPT = (
    "return redis.call('RESTORE', KEYS[1], 0, redis.call('DUMP', KEYS[1]), 'REPLACE')"
)

ROWS = [
    make_command_row(
        "dump", "DUMP of a string", STRINGS, "DUMP key:{key} -> $", target=TARGET_1X
    ),
    make_command_row(
        "dump-hash", "DUMP of a hash", HASHES, "DUMP key:{key} -> $", target=TARGET_1X
    ),
    *(
        make_command_row(
            f"restore-{type_name}",
            f"DUMP and RESTORE of a {type_name}, in a script",
            ServerSetup(setup.fills, scripts=(COPY_SCRIPT,)),
            make_evalsha(COPY_SCRIPT, "1 key:{key} -> +OK"),
            target=TARGET_1X,
        )
        for type_name, setup in (("string", STRINGS), ("hash", HASHES))
    ),
    Row(
        "import",
        "Import and start from a dump of 3M keys",
        ImportTime(),
        ServerSetup((make_fill(SET, keys=3_000_000),)),
        (TARGET_1X,),
    ),
]
