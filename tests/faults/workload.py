"""Rate-limited clients that concurrently use registers, a list and a job queue."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.faults.checks import WRITE_KINDS
from tests.faults.client import LEASE_SECONDS, Client
from tests.faults.history import Outcome, select_operations
from tests.scenarios.support.server import TIMEOUT_SECONDS, wait_until

REGISTERS = [f"register-{n}" for n in range(4)]
CALL_TIMEOUT_SECONDS = 2


def _use_register(client, rng):
    key, random_value = rng.choice(REGISTERS), rng.random()
    if random_value < 0.3:
        client.write(key)
    elif (read := client.read(key)).outcome is Outcome.OK and random_value < 0.7:
        client.compare_and_set(key, read.result)


def _run_random_step(client, rng):
    rng.choice([_use_register, _append_item, _add_job, _process_jobs])(client, rng)


def _read_values(client, rng):
    client.read(rng.choice(REGISTERS))
    client.peek_item()


def _append_item(client, _):
    client.append_item()


def _add_job(client, _):
    client.add_job()


def _process_jobs(client, rng):
    """In 2% of calls the lease expires first, so that two workers hold the job."""
    if _finish_job(client, rng.random() < 0.02):
        _finish_job(client)


def _finish_job(client, exceed_lease=False):
    taken = client.take_job()
    if taken.outcome is not Outcome.OK or not taken.result:
        return False
    if exceed_lease:
        time.sleep(1.2 * LEASE_SECONDS)
    client.ack_job(*taken.result[:2])
    return True


class Workload:
    """Runs during a `with` block. Some clients follow the leader. Others are pinned to
    one node, so that a deposed leader also receives requests."""

    def __init__(self, history, addresses, seed):
        self._history = history
        self._rng = random.Random(seed)
        self._stopping = threading.Event()
        leader_steps = [
            _use_register,
            _use_register,
            _append_item,
            _add_job,
            _process_jobs,
            _process_jobs,
        ]
        self._client_configs = [(step, addresses, 0.03) for step in leader_steps]
        for address in addresses:
            self._client_configs += [
                (_read_values, [address], 0.04),
                (_run_random_step, [address], 0.1),
            ]

    def __enter__(self):
        self._pool = ThreadPoolExecutor(len(self._client_configs))
        self._futures = [
            self._pool.submit(
                self._run_client, *config, random.Random(self._rng.random())
            )
            for config in self._client_configs
        ]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._pool.shutdown()
        for future in self._futures:
            future.result()

    def wait_for_writes(self, count=5):
        """Waits until `count` new writes of each kind have been acknowledged."""
        now, first_index = time.monotonic(), len(self._history)

        def has_enough_writes():
            time.sleep(0.05)
            new_operations = [
                op for op in self._history[first_index:] if op.start > now
            ]
            return all(
                len(select_operations(new_operations, kind)) >= count
                for kind in WRITE_KINDS
            )

        wait_until(has_enough_writes)

    def _run_client(self, step, addresses, mean_interval_seconds, rng):
        with closing(Client(self._history, addresses, CALL_TIMEOUT_SECONDS)) as client:
            while not self._stopping.wait(rng.expovariate(1 / mean_interval_seconds)):
                step(client, rng)


def drain_and_read_all(history, addresses):
    """Completes the remaining jobs, then reads all data on every node."""
    with closing(Client(history, addresses, TIMEOUT_SECONDS)) as client:

        def is_drained():
            while _finish_job(client):
                pass
            return client.count_unfinished_jobs().result == 0

        wait_until(is_drained)
    for address in addresses:
        with closing(Client(history, [address], TIMEOUT_SECONDS)) as client:
            for read in [client.read_list, client.list_done_jobs]:
                wait_until(lambda: read().outcome is Outcome.OK)
            for key in REGISTERS:
                wait_until(lambda: client.read(key).outcome is Outcome.OK)
