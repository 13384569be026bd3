"""Measures the start-up time from an RDB dump."""

import shutil
import time
from contextlib import closing
from pathlib import Path

from bench.harness.client import Client
from bench.harness.disk_measurements import measure_startup_ns
from bench.harness.environment import BenchEnvironment, run_program
from bench.harness.rows import Measurement, Sample
from bench.harness.servers import Server, ServerKind


class ImportTime(Measurement):
    """A peer loads the dump at start-up. Troupe runs `import` and then starts."""

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        program = Path(f"/proc/{server.pid}/exe").resolve()
        with closing(Client(server)) as client:
            expected_size = client.call("DBSIZE")
            directory = Path(client.call("CONFIG GET dir")[1])
            client.send("SHUTDOWN SAVE")
            server.process.await_exit()
        import_ns = 0
        if server.kind is ServerKind.TROUPE:
            path_arguments = [directory.parent / "dump.rdb", "--dir", directory]
            run_program([program, "export", *path_arguments])
            shutil.rmtree(directory)
            start = time.monotonic_ns()
            run_program(
                environment.pin_to_server_core([program, "import", *path_arguments])
            )
            import_ns = time.monotonic_ns() - start
        return Sample(import_ns + measure_startup_ns(server, expected_size))
