"""The parsed reply to JOB.GET."""

from dataclasses import dataclass, field
from typing import Any

from troupe._core.strings import to_text


@dataclass(frozen=True)
class JobInfo:
    id: str
    state: str
    payload: bytes
    attempts: int
    result: bytes | None
    progress: bytes | None
    errors: list[str]  # The last ten, oldest first.
    fields: dict[str, Any] = field(repr=False)  # The complete reply to JOB.GET.


def parse_job_info(reply: dict[str, Any] | None) -> JobInfo | None:
    if reply is None:
        return None
    return JobInfo(
        id=to_text(reply["id"]),
        state=to_text(reply["state"]),
        payload=reply["payload"],
        attempts=reply["attempts"],
        result=reply["result"],
        progress=reply["progress"],
        errors=[to_text(error) for error in reply["errors"]],
        fields=reply,
    )
