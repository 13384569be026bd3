"""Command properties and limits, from the reply to COMMAND PROPERTIES."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from troupe._core.call import Argument, Call
from troupe._core.strings import to_keyword

_UNKNOWN_COMMAND: dict[str, Any] = {}
_DATA_FLAGS = frozenset(["readonly", "write", "script", "shard_scoped", "long_running"])


class Limits(NamedTuple):
    max_result_bytes: int
    max_progress_bytes: int
    max_error_bytes: int


class CommandTable:
    """Empty until a connection has authenticated. An unknown command has no flags and
    no key. The server's indexes count the command name as 0, and `args` excludes it."""

    limits: Limits  # Set by `load_reply`.

    def __init__(self) -> None:
        self._commands: dict[str, dict[str, Any]] = {}

    @property
    def is_loaded(self) -> bool:
        return bool(self._commands)

    def load_reply(self, reply: dict[str, Any]) -> None:
        self._commands = reply["commands"]
        self.limits = Limits(*(reply["limits"][name] for name in Limits._fields))

    def is_idempotent(self, call: Call) -> bool:
        if call.is_idempotent is not None:
            return call.is_idempotent
        properties = self._get_properties(call.command, call.args)
        if options := properties.get("idempotent_with"):
            return _find_option(properties, call.args, options) is not None
        return "idempotent" in properties.get("flags", ())

    def is_blocking(self, call: Call) -> bool:
        """Whether `call` may wait for data, so that CANCEL ends it with no effect."""
        return "blocking" in self._get_flags(call.command, call.args)

    def is_exempt_from_timeout(self, call: Call) -> bool:
        flags = self._get_flags(call.command, call.args)
        return "blocking" in flags or "long_running" in flags

    def accesses_data(self, call: Call) -> bool:
        """Whether the order of `call` relative to a write can be observed."""
        flags = self._get_flags(call.command, call.args)
        return call.command == "EXEC" or not _DATA_FLAGS.isdisjoint(flags)

    def find_first_key(self, command: str, args: Sequence[Any]) -> Argument | None:
        if command == "EXEC":
            keys = (self.find_first_key(item[0], item[1:]) for item in args)
            return next((key for key in keys if key is not None), None)
        index = _find_key_index(self._get_properties(command, args), args)
        return args[index] if index is not None and index < len(args) else None

    def find_shard_scoped_command(self, call: Call) -> str | None:
        """Returns the name of the first `shard_scoped` command in `call`, which may be
        a transaction."""
        is_transaction = call.command == "EXEC"
        commands = call.args if is_transaction else [(call.command, *call.args[:1])]
        for item in commands:
            if "shard_scoped" in self._get_flags(item[0], item[1:]):
                return self._get_full_name(item[0], item[1:])
        return None

    def _get_full_name(self, command: str, args: Sequence[Any]) -> str:
        flags = self._commands.get(command, _UNKNOWN_COMMAND).get("flags", ())
        has_subcommand = "container" in flags and args
        return f"{command} {to_keyword(args[0])}" if has_subcommand else command

    def _get_properties(self, command: str, args: Sequence[Any]) -> dict[str, Any]:
        return self._commands.get(self._get_full_name(command, args), _UNKNOWN_COMMAND)

    def _get_flags(self, command: str, args: Sequence[Any]) -> Sequence[str]:
        flags: Sequence[str] = self._get_properties(command, args).get("flags", ())
        return flags


def _find_option(
    properties: dict[str, Any], args: Sequence[Any], names: Container[str]
) -> int | None:
    """Returns the index in `args` of the first option that is in `names`."""
    options = properties["options"]
    index: int = options["index"] - 1
    while index < len(args):
        name = to_keyword(args[index])
        if name in names:
            return index
        index += 1 + options["value_counts"].get(name, 0)
    return None


def _find_key_index(properties: dict[str, Any], args: Sequence[Any]) -> int | None:
    """Returns the index in `args` of the first key, which may be out of range."""
    first_key = properties.get("first_key")
    if not first_key:
        return None
    if "index" in first_key:
        return int(first_key["index"]) - 1
    if "keyword" in first_key:
        index = _find_option(properties, args, [first_key["keyword"]])
        return None if index is None else index + 1
    count_index: int = first_key["count_index"] - 1
    try:
        return count_index + 1 if int(args[count_index]) > 0 else None
    except (IndexError, ValueError, OverflowError):  # The server reports the error.
        return None
