"""Soak test clients. Each runs `run_step` at a fixed rate on its own thread."""

import random
import socket
from abc import ABC, abstractmethod
from collections import deque
from itertools import count

import redis

from bench.harness.environment import BenchError
from bench.harness.process import LOOPBACK

QUEUE_NAMES = [f"jobs:{n}" for n in range(4)]


class Traffic(ABC):
    steps_per_second = 20.0

    def __init__(self, port: int) -> None:
        self.port = port
        self.client = redis.Redis(LOOPBACK, port)
        self.rng = random.Random(type(self).__name__)
        self.serials = count()

    @abstractmethod
    def run_step(self) -> None:
        """Raises on an unexpected reply."""


class JobTraffic(Traffic):
    """Adds and takes jobs, then acknowledges, fails or abandons each at random."""

    def __init__(self, port: int) -> None:
        super().__init__(port)
        self.unfinished: set[bytes] = set()
        self.acknowledged_count = 0
        self.is_adding = True
        for queue in QUEUE_NAMES:
            options = "LEASE 3000 BACKOFF 10 200 ATTEMPTS 1000 MAX-LOST 1000".split()
            self.client.execute_command("QUEUE.CONFIG", queue, *options)

    def run_step(self) -> None:
        batch = self.client.pipeline(transaction=False)
        for _ in range(50 if self.is_adding else 0):
            payload = b"%d " % next(self.serials) + b"x" * self.rng.randrange(500)
            self.unfinished.add(payload)
            options = self.rng.choice(
                ["", "DELAY 500", "PRIORITY 3", f"GROUP {self.rng.randrange(9999)}"]
            )
            queue = self.rng.choice(QUEUE_NAMES)
            batch.execute_command("JOB.ADD", queue, payload, *options.split())
        batch.execute_command("JOB.TAKE", "COUNT", 200, "QUEUES", *QUEUE_NAMES)
        for queue, job_id, token, _, payload, _ in batch.execute()[-1]:
            if payload not in self.unfinished:
                raise BenchError(f"job {job_id!r} was redelivered after JOB.ACK")
            if (random_value := self.rng.random()) < 0.05:
                batch.execute_command("JOB.FAIL", queue, job_id, token, "try again")
            elif random_value < 0.99:
                batch.execute_command("JOB.ACK", queue, job_id, token)
                self.unfinished.remove(payload)
                self.acknowledged_count += 1
        batch.execute()


class CacheTraffic(Traffic):
    """Writes values of varied sizes and types beyond `maxmemory`."""

    def run_step(self) -> None:
        batch = self.client.pipeline(transaction=False)
        for _ in range(25):
            key = f"cache:{self.rng.randrange(10**7)}"
            value = b"v" * int(2 ** self.rng.uniform(3, 15))
            batch.set(key, value, ex=self.rng.choice([None, 5, 600]))
            batch.get(f"cache:{self.rng.randrange(10**7)}")
            batch.hset(f"{key}:fields", "field", value[:200])
        batch.execute()


class PubSubTraffic(Traffic):
    """Publishes to slow subscribers until they exceed the output buffer limit."""

    def __init__(self, port: int) -> None:
        super().__init__(port)
        self.subscribers: deque[socket.socket] = deque()

    def run_step(self) -> None:
        if next(self.serials) % 400 == 0:
            self.subscribers.append(socket.create_connection((LOOPBACK, self.port)))
            self.subscribers[-1].sendall(b"PSUBSCRIBE news.*\r\n")
            if len(self.subscribers) > 4:
                self.subscribers.popleft().close()
        self.subscribers[-1].recv(1024)
        batch = self.client.pipeline(transaction=False)
        for topic in range(16):
            batch.publish(f"news.{topic}", b"m" * 2000)
        batch.execute()


class ScriptTraffic(Traffic):
    """Runs a unique script in each step, to grow the script cache."""

    def run_step(self) -> None:
        number = next(self.serials)
        script = (
            f"redis.call('SET', KEYS[1], cjson.encode({{n = {number}}}), 'EX', 10) "
            "return cjson.decode(redis.call('GET', KEYS[1])).n"
        )
        if self.client.eval(script, 1, f"script:{number}") != number:
            raise BenchError(f"EVAL did not return the expected value {number}")


class SnapshotTraffic(Traffic):
    steps_per_second = 1 / 45

    def run_step(self) -> None:
        self.client.execute_command("BGSAVE", "SCHEDULE")


class ConnectionChurn(Traffic):
    """Opens connections and closes them in the middle of an operation."""

    def run_step(self) -> None:
        for request in (
            "BLPOP churn:{} 0\r\n",
            "SUBSCRIBE churn:{}\r\n",
            "WATCH churn:{}\r\nMULTI\r\nPING\r\n",
            "JOB.TAKE BLOCK 0 QUEUES churn:{}\r\n",
            "HELLO 3\r\nCLIENT TRACKING ON BCAST PREFIX churn:{}\r\n",
            "*2\r\n$3\r\nGET\r\n$1000\r\n{}",
        ):
            with socket.create_connection((LOOPBACK, self.port)) as connection:
                connection.sendall(request.format(next(self.serials)).encode())


def create_traffic(port: int) -> list[Traffic]:
    kinds = (
        JobTraffic,
        CacheTraffic,
        PubSubTraffic,
        ScriptTraffic,
        SnapshotTraffic,
        ConnectionChurn,
    )
    return [kind(port) for kind in kinds]  # type: ignore[abstract]
