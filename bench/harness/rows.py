"""The definition of a benchmark row: server setup, measurement and targets."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import ClassVar

from bench.harness.environment import BenchEnvironment
from bench.harness.load import Load
from bench.harness.servers import Server, ServerKind, Storage

REDIS_PEERS = (ServerKind.REDIS, ServerKind.VALKEY)
PEERS = (*REDIS_PEERS, ServerKind.NATS)
BASELINE_MARGIN = 1.1


class Unit(Enum):
    NANOSECONDS = "ns"
    BYTES = "B"
    PERCENT = "%"
    TIMES = "x"
    PER_SECOND = "/s"  # The only unit for which higher is better.


@dataclass(frozen=True)
class Sample:
    value: float  # The primary metric.
    per_second: float | None = None
    p99_ns: float | None = None
    cpu_ns: float | None = None  # Per operation.
    secondary: float | None = None  # See SecondaryMetric.


class Measurement(ABC):
    unit: ClassVar[Unit] = Unit.NANOSECONDS
    # If true, runs in rounds on servers shared with other rows. If false, runs once on
    # a new server that has the core to itself.
    is_repeatable: ClassVar[bool] = False
    # Servers alternate in time slices, so that host noise affects them equally.
    slices_per_round: ClassVar[int] = 1

    @abstractmethod
    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        """Measures one server."""


@dataclass(frozen=True)
class RatioTarget:
    """Troupe must be at least `min_ratio` times better than the best of `peers`."""

    min_ratio: float
    peers: tuple[ServerKind, ...] = PEERS
    # If true, a result within BASELINE_MARGIN of troupe-canned also meets the target.
    or_baseline: bool = False


@dataclass(frozen=True)
class AbsoluteTarget:
    """Troupe's result must be between `minimum` and `maximum`."""

    minimum: float = 0
    maximum: float = float("inf")


Target = RatioTarget | AbsoluteTarget


@dataclass(frozen=True)
class ServerSetup:
    """How servers are started and filled before a row is measured."""

    fills: tuple[Load, ...] = ()
    storage: Storage = Storage.NONE
    scripts: tuple[str, ...] = ()  # For SCRIPT LOAD.
    settings: tuple[str, ...] = ()  # For CONFIG SET, each a name and a value.
    replica_count: int = 0


@dataclass(frozen=True)
class SecondaryMetric:
    """Reports `Sample.secondary` on its own line, to avoid repeating a long run."""

    title: str
    unit: Unit
    targets: tuple[Target, ...]


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    measurement: Measurement
    setup: ServerSetup = ServerSetup()
    targets: tuple[Target, ...] = ()
    extra_servers: tuple[ServerKind, ...] = ()
    peers: tuple[ServerKind, ...] = REDIS_PEERS
    secondary: SecondaryMetric | None = None

    @property
    def server_kinds(self) -> tuple[ServerKind, ...]:
        return (ServerKind.TROUPE, *self.peers, *self.extra_servers)


@dataclass(frozen=True)
class Result:
    title: str
    unit: Unit
    targets: tuple[Target, ...]
    medians: Mapping[ServerKind, Sample] = field(default_factory=dict)
    failed: frozenset[ServerKind] = frozenset()
