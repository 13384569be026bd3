"""Converts command arguments and reply values between bytes and text."""


def to_bytes(value: str | bytes | float) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode()


def to_text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="backslashreplace")


def to_keyword(value: str | bytes | float) -> str:
    """Returns `value` in upper case, to compare it with a command or option name."""
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    return text.upper()
