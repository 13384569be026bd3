"""Encodes payloads and options as arguments of JOB.ADD."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, TypedDict

from troupe._core.arguments import check_integer, check_seconds, check_type
from troupe._core.call import Argument

Duration = float | timedelta  # A number is seconds.


class JobOptions(TypedDict, total=False):
    """The options of JOB.ADD. An absent or None option has the queue's default."""

    id: str
    priority: int
    delay: Duration
    at: datetime
    ttl: Duration
    attempts: int
    max_lost: int
    backoff: tuple[Duration, Duration]  # The initial and the maximum delay.
    lease: Duration
    timeout: Duration
    group: str
    unique: str
    replace: bool
    debounce: Duration
    after: Sequence[tuple[str, str]]  # The queue and id of each parent.
    regardless: bool
    keep: Duration


_OPTION_NAMES = list(JobOptions.__annotations__)  # REPLACE and DEBOUNCE follow UNIQUE.
_DURATION_OPTIONS = ("delay", "ttl", "lease", "timeout", "debounce", "keep")
_REQUIRED_OPTIONS = {"replace": "unique", "debounce": "unique", "regardless": "after"}
_EXCLUDED_OPTIONS = {
    "delay": ("at",),
    "replace": ("id", "after"),
    "debounce": ("replace", "delay", "at", "id", "after"),
}
_MIN_PRIORITY = -(2**31)
_to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def to_milliseconds(duration: Duration) -> int:
    """Rounds up, since the server often treats 0 as no limit."""
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    return math.ceil(round(seconds * 1000, 6))


def parse_duration(name: str, duration: Duration) -> int:
    """Returns milliseconds. `name` is the parameter that errors refer to."""
    check_type(name, duration, int, float, timedelta)
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    check_seconds(name, seconds)
    return to_milliseconds(seconds)


def encode_value(value: object, name: str = "payload") -> bytes:
    """Encodes text as UTF-8, and any other value except bytes as JSON."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    try:
        return (value if isinstance(value, str) else _to_json(value)).encode()
    except (TypeError, ValueError) as error:
        error_type = TypeError if isinstance(error, TypeError) else ValueError
        raise error_type(f"cannot serialise {name}: {error}") from error


def encode_payloads(payloads: Iterable[object]) -> list[bytes]:
    if isinstance(payloads, (str, bytes, bytearray, Mapping)):
        raise TypeError(f"payloads must be a list, not one {type(payloads).__name__}")
    check_type("payloads", payloads, Iterable)
    return [encode_value(payload) for payload in payloads]


def build_add_arguments(options: Mapping[str, Any]) -> list[Argument]:
    if unknown_names := options.keys() - _OPTION_NAMES:
        raise TypeError(f"unknown job option {min(map(str, unknown_names))}")
    args: list[Argument] = []
    for name in sorted(options, key=_OPTION_NAMES.index):
        keyword, value = name.upper().replace("_", "-"), options[name]
        if value is None:
            continue
        if name in _DURATION_OPTIONS:
            args += keyword, parse_duration(name, value)
        elif name == "at":
            check_type(name, value, datetime)
            args += keyword, to_milliseconds(value.timestamp())
        elif name == "backoff":
            _check_pair(name, value, "(initial, maximum)")
            args += [keyword, *(parse_duration(name, item) for item in value)]
        elif name == "after":
            check_type(name, value, Iterable)
            for parent in value:
                _check_pair("each item of after", parent, "(queue, id)")
                check_type("a queue in after", parent[0], str, bytes)
                check_type("an id in after", parent[1], str, bytes, int)
                args += [keyword, *parent]
        elif name in ("replace", "regardless"):
            check_type(name, value, bool)
            args += [keyword] if value else []
        elif name in ("id", "group", "unique"):
            check_type(name, value, str, bytes, int)
            args += keyword, value
        else:
            check_integer(name, value, _MIN_PRIORITY if name == "priority" else 1)
            args += keyword, value
    return args


def find_option_conflict(options: Mapping[str, Any]) -> str | None:
    """Returns an error message if JOB.ADD does not accept this combination."""
    names = [
        name
        for name, value in options.items()
        if value is not None
        and (value or name not in ("replace", "regardless", "after"))
    ]
    for name in names:
        if (required := _REQUIRED_OPTIONS.get(name)) and required not in names:
            return f"{name} needs {required}"
        for excluded in _EXCLUDED_OPTIONS.get(name, ()):
            if excluded in names:
                return f"{name} cannot be combined with {excluded}"
    return None


def _check_pair(name: str, value: object, expected_form: str) -> None:
    if not isinstance(value, (tuple, list)) or len(value) != 2:
        raise TypeError(f"{name} must be a pair {expected_form}, not {value!r}")
