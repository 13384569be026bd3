"""Measurements of the server as a cache."""

import random
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate

from bench.harness.client import Client
from bench.harness.environment import BenchEnvironment
from bench.harness.measurements import CpuPerOperation
from bench.harness.rows import Measurement, Sample, Unit
from bench.harness.servers import Server

BATCH_SIZE = 100
ZIPF_EXPONENT = 0.99


@dataclass(frozen=True)
class MissRate(Measurement):
    """The miss rate of a warm cache. Each request is a SETNX, which accesses an
    existing key or inserts a missing one."""

    key_count: int
    request_count: int  # The last third is measured.
    value_bytes: int
    unit = Unit.PERCENT

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        keys = range(environment.scale_count(self.key_count))
        weights = list(accumulate((rank + 1) ** -ZIPF_EXPONENT for rank in keys))
        rng = random.Random(0)
        value = "x" * self.value_bytes
        request_count = environment.scale_count(self.request_count)
        misses = []
        with closing(Client(server)) as client:
            for _ in range(max(3, request_count // BATCH_SIZE)):
                batch = rng.choices(keys, cum_weights=weights, k=BATCH_SIZE)
                client.send("\r\n".join(f"SETNX key:{key:08} {value}" for key in batch))
                misses.append(sum(client.receive() == ["1"] for _ in batch))
        warm_misses = misses[len(misses) * 2 // 3 :]
        return Sample(100 * sum(warm_misses) / (len(warm_misses) * BATCH_SIZE))


@dataclass(frozen=True)
class CpuWithSubscriber(CpuPerOperation):
    """CPU per operation while one client is subscribed to `channel`."""

    channel: str

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        with closing(Client(server)) as subscriber:
            subscriber.call(f"SUBSCRIBE {self.channel}")
            return super().measure(server, environment)
