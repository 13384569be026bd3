import subprocess
import sys
import time

from tests.frameworks import celery_app
from tests.frameworks.fixtures import CrashTest

TASK_COUNT = 90
BLOCKING_TASK_INDEX = 30


class CeleryTest(CrashTest):
    def test_every_acknowledged_task_completes_after_a_server_crash(self):
        app = celery_app.create_app(self.port)
        command = [sys.executable, celery_app.__file__, str(self.port)]
        worker = self.spawn_process(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

        def send_tasks(numbers):
            return [
                app.send_task("square", (n, n == BLOCKING_TASK_INDEX)).id
                for n in numbers
            ]

        # Celery pops a task and marks it reserved in two steps, and loses it if any
        # server crashes between them. The test therefore kills the server while one
        # task is running, some are finished and some are queued.
        ids = send_tasks(range(2 * BLOCKING_TASK_INDEX))
        self.assertEqual(worker.stdout.readline(), "busy\n")
        self.kill_and_restart()
        worker.stdin.close()
        ids += send_tasks(range(2 * BLOCKING_TASK_INDEX, TASK_COUNT))

        while app.backend.get_state(ids[-1]) == "PENDING":
            self.assertIsNone(worker.poll())
            time.sleep(0.05)
        results = [app.backend.get_result(task) for task in ids]
        self.assertEqual(results, [number**2 for number in range(TASK_COUNT)])
