"""Adds, queries, cancels and retries jobs."""

import asyncio
from collections.abc import Iterable, Mapping
from types import NoneType
from typing import Any

from troupe._core.arguments import check_type
from troupe._core.call import Argument, make_future_callback
from troupe._core.job_info import JobInfo, parse_job_info
from troupe._core.job_options import (
    Duration,
    JobOptions,
    build_add_arguments,
    encode_payloads,
    encode_value,
    find_option_conflict,
    parse_duration,
)
from troupe._core.strings import to_text
from troupe.aio.client import Client


class Queue:
    """A payload is bytes, text, or anything else as JSON. The keywords of an add are
    those of JobOptions, and override `defaults`."""

    def __init__(
        self, client: Client, name: str, defaults: JobOptions | None = None
    ) -> None:
        check_type("client", client, Client)
        check_type("name", name, str, bytes)
        check_type("defaults", defaults, Mapping, NoneType)
        self.name = name
        self._client = client
        self._defaults = dict(defaults or {})
        self._default_arguments = build_add_arguments(self._defaults)
        # Not an error until an add, whose options may resolve it.
        self._default_conflict = find_option_conflict(self._defaults)

    async def add(self, payload: object, **options: Any) -> str:
        """Returns the job's id. A retry never creates a duplicate job."""
        return await self._add_encoded(
            encode_value(payload), self._build_arguments(options)
        )

    async def add_many(self, payloads: Iterable[object], **options: Any) -> list[str]:
        """Pipelined, not atomic: if one add fails, the others still apply."""
        arguments = self._build_arguments(options)
        encoded_payloads = encode_payloads(payloads)
        futures = [self._start_add(payload, arguments) for payload in encoded_payloads]
        return [to_text(job_id) for job_id in await asyncio.gather(*futures)]

    async def get(self, job_id: str) -> JobInfo | None:
        return parse_job_info(await self._call_job_command("JOB.GET", job_id))

    async def wait(
        self, job_id: str, timeout: Duration | None = None
    ) -> JobInfo | None:
        """Returns the job once it is in a final state, or None after `timeout`."""
        timeout_ms = (
            0 if timeout is None else max(1, parse_duration("timeout", timeout))
        )
        return parse_job_info(
            await self._call_job_command("JOB.WAIT", job_id, timeout_ms)
        )

    async def cancel(self, job_id: str) -> str:
        """Returns the job's state, which is "active" until its worker is notified."""
        return to_text(await self._call_job_command("JOB.CANCEL", job_id))

    async def retry(self, job_id: str) -> str:
        """Runs a dead, cancelled or expired job again. Returns its new state."""
        return to_text(await self._call_job_command("JOB.RETRY", job_id))

    async def stats(self) -> dict[str, Any]:
        return dict(await self._client.call("QUEUE.STATS", self.name))

    async def _add_encoded(self, payload: bytes, options: list[Argument]) -> str:
        return to_text(await self._start_add(payload, options))

    async def _call_job_command(self, command: str, job_id: str, *args: int) -> Any:
        check_type("job_id", job_id, str, bytes, int)
        return await self._client.call(command, self.name, job_id, *args)

    def _build_arguments(self, options: dict[str, Any]) -> list[Argument]:
        if not options and not self._default_conflict:
            return self._default_arguments
        merged_options = {**self._defaults, **options}
        arguments = build_add_arguments(merged_options)
        if conflict := find_option_conflict(merged_options):
            raise ValueError(conflict)
        return arguments

    def _start_add(
        self, payload: bytes, options: list[Argument]
    ) -> "asyncio.Future[bytes]":
        router, producer = self._client._bind_to_loop()
        future = router.loop.create_future()
        producer.add_job((self.name, payload, *options), make_future_callback(future))
        return future
