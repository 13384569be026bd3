"""Validates the public API's arguments. Each error names the parameter."""

import math
from collections.abc import Iterable


def check_type(name: str, value: object, *types: type) -> None:
    """A bool does not count as an int."""
    if not isinstance(value, types) or (type(value) is bool and bool not in types):
        expected = " or ".join(map(_format_type, types))
        raise TypeError(f"{name} must be {expected}, not {_format_type(type(value))}")


def check_callable(name: str, value: object) -> None:
    if not callable(value):
        raise TypeError(f"{name} must be callable, not {_format_type(type(value))}")


def check_integer(name: str, value: int, minimum: int) -> None:
    check_type(name, value, int)
    if value < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")


def check_seconds(name: str, value: float, allow_infinity: bool = False) -> None:
    check_type(name, value, int, float)
    if not value >= 0 or (value == math.inf and not allow_infinity):
        raise ValueError(f"{name} must be a number of seconds >= 0, not {value}")


def check_names(name: str, values: Iterable[object]) -> None:
    """Requires one or more keys, queue names or channel names."""
    items = list(values)
    if not items:
        raise ValueError(f"{name} must contain at least one name")
    for index, item in enumerate(items):
        check_type(f"{name}[{index}]", item, str, bytes)


def _format_type(value_type: type) -> str:
    module, name = value_type.__module__, value_type.__name__
    if module.startswith("troupe."):
        return f"troupe.aio.{name}" if ".aio." in module else f"troupe.{name}"
    return name
