import subprocess
from pathlib import Path

from bench.harness.framework_measurements import get_interpreter_command
from tests.frameworks.fixtures import CrashTest

PROGRAM = Path(__file__).with_name("bullmq_run.js")
PEERS = Path(".cache/peers").absolute()


class BullMqTest(CrashTest):
    def test_every_acknowledged_job_completes_after_two_server_crashes(self):
        command = [*get_interpreter_command(PROGRAM, PEERS), PROGRAM, str(self.port)]
        process = self.spawn_process(command, stdout=subprocess.PIPE)
        for _ in range(2):
            self.assertEqual(process.stdout.readline(), "busy\n")
            self.kill_and_restart()
        self.assertEqual(process.wait(), 0)
