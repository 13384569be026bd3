"""Log records about jobs. Text from jobs is escaped, so it cannot forge a record."""

import traceback

from troupe._core.lease import Lease
from troupe._core.log import log
from troupe._core.strings import to_text


def escape_text(value: str) -> str:
    if value.isprintable():
        return value
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in value)


def log_job(
    level: int,
    lease: Lease,
    message: str,
    error: BaseException | None = None,
    stack: str = "",
) -> None:
    """Appends the traceback of `error`, or `stack`, as indented lines."""
    if not log.isEnabledFor(level):
        return
    args = to_text(lease.key[1]), to_text(lease.key[0]), escape_text(message)
    exc_info = (type(error), error, error.__traceback__) if error is not None else None
    record = log.makeRecord(
        log.name, level, __file__, 0, "job %r of queue %r: %s", args, exc_info
    )
    if error is not None:  # A formatter prefers `exc_text` to `exc_info`.
        record.exc_text = _indent_lines("".join(traceback.format_exception(error)))
    record.stack_info = _indent_lines(stack) or None
    log.handle(record)


def _indent_lines(lines: str) -> str:
    return "\n".join(f"  {escape_text(line)}" for line in lines.splitlines())
