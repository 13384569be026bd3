"""Measurements of job frameworks, each run by a program in frameworks/."""

from dataclasses import dataclass
from pathlib import Path

from bench.harness.environment import BenchEnvironment, run_program
from bench.harness.rows import Measurement, Sample, Unit
from bench.harness.servers import Server, ServerKind

PROGRAM_DIRECTORY = Path(__file__).absolute().parents[1] / "frameworks"
PYTHON_CLIENT = PROGRAM_DIRECTORY.parents[1] / "clients/python/src"


def get_interpreter_command(program: Path, peers_directory: Path) -> list[str]:
    """Returns the interpreter command for `program`, with its framework importable."""
    bullmq = peers_directory / "bullmq"
    return {
        ".js": ["env", f"NODE_PATH={bullmq}/node_modules", "node"],
        ".py": [f"{peers_directory}/celery/bin/python"],
        ".rb": ["ruby"],
    }[program.suffix]


@dataclass(frozen=True)
class FrameworkRun(Measurement):
    """`program` takes a port and a job count, adds and processes the jobs, and prints
    the elapsed seconds. It exits with an error if a job fails."""

    program: str
    job_count: int

    def get_command(
        self, server: Server, environment: BenchEnvironment
    ) -> list[object]:
        program = PROGRAM_DIRECTORY / self.program
        return [*get_interpreter_command(program, environment.peers), program]

    def measure_rate_and_cpu_ns(
        self, server: Server, environment: BenchEnvironment
    ) -> tuple[float, float]:
        job_count = environment.scale_count(self.job_count)
        command = [*self.get_command(server, environment), server.port, job_count]
        cpu_before = server.get_cpu_seconds()
        seconds = float(run_program(command))
        return (
            job_count / seconds,
            (server.get_cpu_seconds() - cpu_before) / job_count * 1e9,
        )


class CpuPerJob(FrameworkRun):
    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        rate, cpu_ns = self.measure_rate_and_cpu_ns(server, environment)
        return Sample(cpu_ns, per_second=rate)


class JobRate(FrameworkRun):
    unit = Unit.PER_SECOND

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        rate, cpu_ns = self.measure_rate_and_cpu_ns(server, environment)
        return Sample(rate, cpu_ns=cpu_ns)


@dataclass(frozen=True)
class TroupeClientJobRate(JobRate):
    """Runs `program` with a Troupe client on Troupe, and `peer_program` on peers."""

    peer_program: str = ""

    def get_command(
        self, server: Server, environment: BenchEnvironment
    ) -> list[object]:
        if server.kind is not ServerKind.TROUPE:
            return JobRate(self.peer_program, self.job_count).get_command(
                server, environment
            )
        if self.program.endswith(".js"):
            return super().get_command(server, environment)
        if self.program.endswith(".py"):
            python = ["env", f"PYTHONPATH={PYTHON_CLIENT}", "/usr/bin/python3"]
            return [*python, PROGRAM_DIRECTORY / self.program]
        return [environment.build / self.program]
