"""The settings of a benchmark run, and subprocess helpers."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

PROGRAM_TIMEOUT_SECONDS = 600


class BenchError(Exception):
    """A measurement failed, or a server sent an unexpected reply."""


@dataclass(frozen=True)
class BenchEnvironment:
    build: Path
    data: Path  # Parent of each server's data directory.
    server_core: int
    rounds: int
    seconds: float
    shrink: int
    peers: Path = Path()  # Contains the peer servers and the job frameworks.

    def scale_count(self, count: int) -> int:
        return max(1, count // self.shrink)

    def get_file_system_type(self) -> str:
        return run_program(["df", "--output=fstype", self.data]).split()[-1]

    def pin_to_server_core(self, command: Sequence[object]) -> list[str]:
        return ["taskset", "-c", str(self.server_core), *map(str, command)]


def run_program(command: Sequence[object]) -> str:
    """Returns the stdout of `command`. Raises on a timeout or a nonzero status."""
    try:
        result = subprocess.run(
            [str(argument) for argument in command],
            capture_output=True,
            text=True,
            timeout=PROGRAM_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise BenchError(str(error)) from error
    if result.returncode != 0:
        raise BenchError(result.stderr.strip() or f"exit status {result.returncode}")
    return result.stdout
