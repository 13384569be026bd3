"""Checks the sweep's cases against the server's command table."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import redis

from bench.harness.process import LOOPBACK

EXCLUDED_CATEGORIES = {"@admin", "@dangerous"}
EXCLUDED_COMMANDS = (
    # These need a delivery token. The `jobs` rows measure JOB.TAKE and JOB.ACK.
    "JOB.(TAKE|ACK|FAIL|RELEASE|TOUCH)",
    # These need cluster mode or a non-default setting.
    "(CLUSTER|SENTINEL) .*|ASKING|READONLY|READWRITE|WAITAOF|AUTH|OBJECT FREQ",
    # These cannot be repeated in a steady cycle.
    "QUIT|CANCEL|(SCRIPT|FUNCTION) (KILL|FLUSH)|FUNCTION (LOAD|DELETE|RESTORE)",
    # Help and diagnostic commands.
    ".* HELP|MEMORY (DOCTOR|.*STATS|PURGE)|SCRIPT DEBUG|CRON.UPCOMING",
)


class CommandTable:
    def __init__(self, port: int) -> None:
        connection = redis.Connection(LOOPBACK, port, decode_responses=True)
        connection.send_command("COMMAND")
        self._entries = dict(self._flatten_entries(connection.read_response()))
        connection.disconnect()

    def _flatten_entries(
        self, entries: Sequence[Any]
    ) -> Iterable[tuple[str, set[str]]]:
        """Yields each command or subcommand with its flags and ACL categories."""
        for name, _, flags, _, _, _, categories, _, _, subcommands in entries:
            if subcommands:
                yield from self._flatten_entries(subcommands)
            else:
                yield name.upper().replace("|", " "), {*flags, *categories}

    def get_command_names(self, case: str) -> list[str]:
        prefixes = [step.split()[:2] for step in case.split(" ; ")]
        return [
            prefix[0] if prefix[0] in self._entries else " ".join(prefix)
            for prefix in prefixes
        ]

    def can_run_in_script(self, case: str) -> bool:
        """Excludes SELECT, whose effect ends with the script."""
        return not any(
            command == "SELECT" or "noscript" in self._entries[command]
            for command in self.get_command_names(case)
        )

    def find_uncovered_commands(self, cases: Iterable[str]) -> list[str]:
        covered = {
            command for case in cases for command in self.get_command_names(case)
        }
        return sorted(
            name
            for name, flags in self._entries.items()
            if not (name in covered or flags & EXCLUDED_CATEGORIES)
            and not re.fullmatch("|".join(EXCLUDED_COMMANDS), name)
        )
