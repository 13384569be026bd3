"""Adds, queries, cancels and retries jobs."""

from collections.abc import Iterable
from typing import Any

from troupe._blocking.client import Client
from troupe._blocking.pending import Pending, run_blocking
from troupe._core.arguments import check_type
from troupe._core.job_info import JobInfo
from troupe._core.job_options import Duration, JobOptions, encode_payloads, encode_value
from troupe.aio.queue import Queue as AioQueue


class Queue:
    """The blocking wrapper of `troupe.aio.Queue`, which documents the methods."""

    def __init__(
        self, client: Client, name: str, defaults: JobOptions | None = None
    ) -> None:
        check_type("client", client, Client)
        self.name = name
        self._client = client  # Garbage collection would close it.
        self._aio = AioQueue(client._aio, name, defaults)

    def add(self, payload: object, **options: Any) -> str:
        return self.add_nowait(payload, **options).result()

    def add_nowait(self, payload: object, **options: Any) -> Pending[str]:
        """Starts an add. Jobs arrive in the order in which their adds were started."""
        data, arguments = encode_value(payload), self._aio._build_arguments(options)
        return Pending(lambda: self._aio._add_encoded(data, arguments))

    def add_many(self, payloads: Iterable[object], **options: Any) -> list[str]:
        data = encode_payloads(payloads)
        return run_blocking(lambda: self._aio.add_many(data, **options))

    def get(self, job_id: str) -> JobInfo | None:
        return run_blocking(lambda: self._aio.get(job_id))

    def wait(self, job_id: str, timeout: Duration | None = None) -> JobInfo | None:
        return run_blocking(lambda: self._aio.wait(job_id, timeout))

    def cancel(self, job_id: str) -> str:
        return run_blocking(lambda: self._aio.cancel(job_id))

    def retry(self, job_id: str) -> str:
        return run_blocking(lambda: self._aio.retry(job_id))

    def stats(self) -> dict[str, Any]:
        return run_blocking(self._aio.stats)
