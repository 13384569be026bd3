"""Validates the commands that the application passes to a client."""

from collections.abc import Iterable, Sequence

from troupe._core.arguments import check_type
from troupe._core.call import Argument

# These commands change connection state that the client manages itself.
_ALTERNATIVES = {
    "MULTI": "use transaction()",
    "EXEC": "use transaction()",
    "HELLO": "put the user and password in the URL",
    "RESET": "create a new client",
    "CANCEL": "use cancel() on the result of send()",
    **{f"{kind}SUBSCRIBE": f"use {kind.lower()}subscribe()" for kind in ("", "P", "S")},
    **{f"{kind}UNSUBSCRIBE": "close the subscription" for kind in ("", "P", "S")},
}


def validate_command(command: str, args: Sequence[Argument]) -> str:
    """Returns `command` in upper case."""
    if not isinstance(command, str):
        raise TypeError(f"command must be str, not {type(command).__name__}")
    name = command.upper()
    if name in _ALTERNATIVES:
        raise ValueError(f"{name} cannot be called directly: {_ALTERNATIVES[name]}")
    for index, argument in enumerate(args, 1):
        if not isinstance(argument, (str, bytes, int, float)) or type(argument) is bool:
            raise TypeError(
                f"argument {index} of {name} is {type(argument).__name__}, "
                "not str, bytes, int or float"
            )
        if isinstance(argument, int) and not -(2**63) <= argument < 2**64:
            raise ValueError(f"argument {index} of {name} does not fit in 64 bits")
    return name


def validate_transaction(
    commands: Sequence[Sequence[Argument]],
) -> list[list[Argument]]:
    validated_commands: list[list[Argument]] = []
    check_type("commands", commands, Iterable)
    for command in commands:
        is_list = isinstance(command, Sequence) and not isinstance(
            command, (str, bytes)
        )
        if not is_list or not command or not isinstance(command[0], str):
            raise TypeError('commands must be a list such as [["INCR", "a"], ...]')
        name = validate_command(command[0], command[1:])
        if name in ("AUTH", "SELECT"):
            raise ValueError(f"{name} cannot be part of a transaction")
        validated_commands.append([name, *command[1:]])
    return validated_commands
