"""Rows that compare the native protocol with RESP on Troupe and its peers."""

from dataclasses import replace

from bench.catalog.in_memory import BACKLOGS, LPUSH, QUEUE_COUNT, RPOP, SET, STRINGS
from bench.harness.load import make_fill, make_pipeline
from bench.harness.measurements import CpuPerOperation
from bench.harness.rows import RatioTarget, Row, ServerSetup
from bench.harness.servers import ServerKind

GET = "GET key:{key} -> $64"
LARGE_VALUE_OPTIONS = {"keys": 2000, "value_bytes": 65536, "depth": 4}


def make_native_row(
    name: str, title: str, setup: ServerSetup, *steps: str, **load_options: int
) -> Row:
    load = make_pipeline(*steps, **load_options)
    variants = {ServerKind.TROUPE: (*load.arguments, "--native")}
    return Row(
        f"native-{name}",
        f"Native {title}",
        CpuPerOperation(replace(load, variants=variants)),
        setup,
        (RatioTarget(1, (ServerKind.RESP,)),),
        (ServerKind.RESP,),
    )


ROWS = [
    make_native_row("get-1", "GET, depth 1", STRINGS, GET, depth=1),
    make_native_row("get-64", "GET, depth 64", STRINGS, GET),
    make_native_row("set-64", "SET, depth 64", STRINGS, SET),
    make_native_row(
        "list", "LPUSH + RPOP, depth 64", BACKLOGS, LPUSH, RPOP, keys=QUEUE_COUNT
    ),
    make_native_row(
        "set-64kb",
        "SET of 64 KB",
        ServerSetup((make_fill(SET, **LARGE_VALUE_OPTIONS),)),
        SET,
        **LARGE_VALUE_OPTIONS,
    ),
]
