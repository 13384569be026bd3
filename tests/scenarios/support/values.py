"""Converts values to and from the JSON of the driver protocol."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class ErrorValue:
    code: str


def to_json(value):
    if isinstance(value, bytes):
        return {"bin": value.hex()}
    if isinstance(value, (list, tuple)):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {"map": to_json(list(value.items()))}
    if isinstance(value, Exception):
        return {"error": [value.code, value.message]}
    if isinstance(value, int) and abs(value) >= 2**53:
        return {"int": str(value)}
    if isinstance(value, float) and math.isinf(value):
        return {"float": str(value)}
    return value


def from_json(value):
    """Converts map keys to bytes, since some clients return them as text."""
    match value:
        case [*items]:
            return [from_json(item) for item in items]
        case {"bin": digits}:
            return bytes.fromhex(digits)
        case {"int": digits}:
            return int(digits)
        case {"float": name}:
            return float(name)
        case {"error": [code, _]}:
            return ErrorValue(code)
        case {"map": pairs}:
            return {
                key.encode() if isinstance(key, str) else key: item
                for key, item in from_json(pairs)
            }
    return value
