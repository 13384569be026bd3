"""The validated arguments of a Worker."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from troupe._core.arguments import check_integer, check_names, check_seconds, check_type
from troupe._core.prefetch import DEFAULT_MAX_PREFETCH_JOBS

DEFAULT_GRACE_SECONDS = 25.0  # Below the usual 30 s between SIGTERM and SIGKILL.


@dataclass(frozen=True)
class WorkerSettings:
    queues: tuple[str, ...]
    concurrency: int
    grace_seconds: float
    max_prefetch_count: int


def make_worker_settings(
    queues: str | Sequence[str], concurrency: int, grace: float, prefetch: int | None
) -> WorkerSettings:
    check_type("queues", queues, str, Iterable)
    names = (queues,) if isinstance(queues, str) else tuple(queues)
    check_names("queues", names)
    check_integer("concurrency", concurrency, 1)
    check_seconds("grace", grace, allow_infinity=True)
    prefetch = DEFAULT_MAX_PREFETCH_JOBS if prefetch is None else prefetch
    check_integer("prefetch", prefetch, 0)
    return WorkerSettings(names, concurrency, grace, prefetch)
