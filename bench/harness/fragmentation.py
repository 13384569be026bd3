"""Resident memory while the sizes of values change."""

import time
from contextlib import closing, suppress
from dataclasses import dataclass

from bench.harness.client import Client
from bench.harness.environment import BenchEnvironment, BenchError
from bench.harness.measurements import STABILIZATION_SECONDS, measure_max_ping_ns
from bench.harness.rows import Measurement, Sample, Unit
from bench.harness.servers import Server, ServerKind

VALUE_SIZES = (100, 300, 700, 1500, 3000)
BATCH_SIZE = 1000
IDLE_SECONDS = 3
MIN_LIMIT_BYTES = 16 << 20
PEER_SETTINGS = (
    "activedefrag yes active-defrag-ignore-bytes 4mb active-defrag-threshold-lower 5 "
    "active-defrag-cycle-min 50 active-defrag-cycle-max 75"
)
WRITE_STATEMENT = "redis.call('SET', ARGV[1] .. ':' .. i, value)"
DELETE_STATEMENT = "if i % 10 > 0 then redis.call('DEL', ARGV[1] .. ':' .. i) end"


def _run_batch(
    client: Client, statement: str, value_bytes: int, first_index: int
) -> None:
    loop = f"for i = ARGV[2] + 0, ARGV[2] + {BATCH_SIZE - 1} do {statement} end"
    script = f"local value = ('x'):rep(ARGV[1]) {loop} return 1"
    client.call(f'EVAL "{script}" 0 {value_bytes} {first_index}')


@dataclass(frozen=True)
class Fragmentation(Measurement):
    """The peak ratio of resident memory to `maxmemory`. For each value size, fills the
    memory and deletes 90% of the keys. The secondary metric is the maximum PING latency
    during defragmentation."""

    limit_bytes: int
    unit = Unit.TIMES

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        limit_bytes = max(environment.scale_count(self.limit_bytes), MIN_LIMIT_BYTES)
        resident_bytes = pause_ns = 0
        with closing(Client(server)) as client:
            client.call(f"CONFIG SET maxmemory {limit_bytes}")
            if server.kind is not ServerKind.TROUPE:
                client.call(f"CONFIG SET {PEER_SETTINGS}")
            for value_bytes in VALUE_SIZES:
                key_count = 0
                with suppress(BenchError):  # OOM ends the fill.
                    while True:
                        _run_batch(client, WRITE_STATEMENT, value_bytes, key_count)
                        key_count += BATCH_SIZE
                time.sleep(STABILIZATION_SECONDS)
                resident_bytes = max(resident_bytes, server.get_resident_bytes())
                for first_index in range(0, key_count, BATCH_SIZE):
                    _run_batch(client, DELETE_STATEMENT, value_bytes, first_index)
                idle_seconds = IDLE_SECONDS * limit_bytes / self.limit_bytes
                deadline = time.monotonic() + idle_seconds
                while time.monotonic() < deadline:
                    pause_ns = max(pause_ns, measure_max_ping_ns(client))
        return Sample(resident_bytes / limit_bytes, secondary=pause_ns)
