"""Tests operation counting, reply validation and target evaluation."""

import os
import socketserver
import threading
import time
import unittest
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

from bench.harness import servers
from bench.harness.disk_measurements import compute_corrected_p99
from bench.harness.environment import BenchEnvironment, BenchError
from bench.harness.load import Load, LoadStats, make_fill, make_pipeline
from bench.harness.process import LOOPBACK
from bench.harness.report import evaluate_target
from bench.harness.rows import AbsoluteTarget, RatioTarget, Result, Sample, Target, Unit
from bench.harness.servers import Server, ServerKind, Storage
from bench.sweep.command_table import CommandTable
from bench.sweep.data import DATA_SETS

BUILD = Path(os.environ.get("TROUPE_BUILD", "build")).absolute()
ENVIRONMENT = BenchEnvironment(
    BUILD, BUILD, min(os.sched_getaffinity(0)), rounds=1, seconds=0.01, shrink=1
)


def run_load_on_mock(
    load: Load, respond: Callable[[bytes], bytes]
) -> tuple[LoadStats, bytes]:
    """Runs `load` on a mock server. Returns the stats and the received bytes."""
    received = bytearray()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(ConnectionError):
                while requests := self.request.recv(1 << 16):
                    received.extend(requests)
                    self.request.sendall(respond(requests))

    with socketserver.ThreadingTCPServer((LOOPBACK, 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,)).start()
        server = Server(
            ServerKind.TROUPE, mock.server_address[1], Mock(pid=os.getpid())
        )
        try:
            stats = replace(load, connections=1).run(server, ENVIRONMENT)
        finally:
            mock.shutdown()
    return stats, bytes(received)


def run_fill_on_mock(step: str, reply: bytes, keys: int = 1) -> tuple[LoadStats, bytes]:
    return run_load_on_mock(
        make_fill(step, keys=keys), lambda requests: reply * requests.count(b"*")
    )


def make_mock_job_queue(
    ack: bytes = b"+OK\r\n", delay_seconds: float = 0
) -> Callable[[bytes], bytes]:
    """A mock queue that delivers job 7 with token 42 after `delay_seconds`."""

    def respond(request: bytes) -> bytes:
        if b"JOB.TAKE" not in request:
            return ack if b"JOB.ACK" in request else b"$1\r\n7\r\n"
        time.sleep(delay_seconds)
        job = b"*6 $4 jobs $1 7 :42 :1 $2 xx :30000 "
        return (b"*1 " + job).replace(b" ", b"\r\n")

    return respond


def evaluate_medians(
    target: Target, unit: Unit = Unit.NANOSECONDS, **values: float
) -> str:
    medians = {ServerKind(name): Sample(value) for name, value in values.items()}
    return evaluate_target(Result("", unit, (target,), medians), target)


class LoadTest(unittest.TestCase):
    def test_a_fill_sends_every_key_exactly_once(self) -> None:
        stats, received = run_fill_on_mock("INCR key:{key} -> :", b":1\r\n", keys=150)
        keys = sorted(
            argument for argument in received.split() if argument.startswith(b"key:")
        )
        self.assertEqual(keys, [b"key:%08d" % number for number in range(150)])
        self.assertEqual(stats.operations, 150)

    def test_nested_and_fragmented_replies_are_counted_once(self) -> None:
        reply = b"*3000\r\n" + b"*2\r\n$6\r\n-\r\n$-1\r\n:12345\r\n" * 3000
        stats, _ = run_fill_on_mock("EXEC -> *3000", reply, keys=100)
        self.assertEqual(stats.operations, 100)

    def test_an_error_a_miss_or_an_extra_reply_fails_the_run(self) -> None:
        for expected, reply, message in [
            ("+OK", b"-ERR no\r\n", "ERR no"),
            ("$64", b"$2\r\nab\r\n", "expected"),
            (":1", b":10\r\n", "expected"),
            ("$", b"$-1\r\n", "miss"),
            ("*", b"*0\r\n", "miss"),
            ("*2", b"*2\r\n:1\r\n$-1\r\n", "miss"),
            ("*2", b"*2\r\n:1\r\n-ERR inside\r\n", "ERR inside"),
            (":", b":1\r\n:1\r\n", "more replies"),
        ]:
            with self.subTest(reply), self.assertRaisesRegex(BenchError, message):
                run_fill_on_mock(f"GET key -> {expected}", reply)

    def test_the_canned_server_replies_to_every_get_and_set(self) -> None:
        program = BUILD / "troupe-canned"
        with servers.run_server(
            ServerKind.CANNED, program, Storage.NONE, ENVIRONMENT
        ) as server:
            for step in ("GET key:{key} -> $64", "SET key:{key} {value} -> +OK"):
                stats = make_pipeline(step).run(server, ENVIRONMENT)
                self.assertGreaterEqual(stats.operations, 50 * 64)
                self.assertGreater(stats.server_cpu_ns, 0)


class JobLoadTest(unittest.TestCase):
    def test_a_job_counts_once_its_id_and_token_are_acknowledged(self) -> None:
        load = Load(("jobs",), depth=1, value_bytes=2)
        _, received = run_load_on_mock(load, make_mock_job_queue())
        self.assertIn(b"JOB.ACK $4 jobs $1 7 $2 42", b" ".join(received.split()))
        with self.assertRaisesRegex(BenchError, "STALE"):
            run_load_on_mock(load, make_mock_job_queue(ack=b"-STALE token\r\n"))

    def test_a_delayed_job_may_be_late_but_not_early(self) -> None:
        load = Load(("delayed-jobs",), value_bytes=2)
        stats, _ = run_load_on_mock(load, make_mock_job_queue(delay_seconds=0.02))
        self.assertGreater(stats.median_ns, 10e6)
        with self.assertRaisesRegex(BenchError, "early"):
            run_load_on_mock(replace(load, duration_factor=1000), make_mock_job_queue())


class SweepTest(unittest.TestCase):
    def test_every_command_has_a_case_or_is_excluded(self) -> None:
        program = BUILD / "troupe-server"
        with servers.run_server(
            ServerKind.TROUPE, program, Storage.NONE, ENVIRONMENT
        ) as server:
            table = CommandTable(server.port)
        cases = [case for data in DATA_SETS for case in data.get_cases()]
        self.assertEqual(table.find_uncovered_commands(cases), [])
        self.assertIn("GET", table.find_uncovered_commands(["SET key value"]))

    def test_a_wildcard_reply_does_not_match_an_error(self) -> None:
        self.assertEqual(run_fill_on_mock("GET key -> ?", b"$-1\r\n")[0].reply_bytes, 5)
        with self.assertRaises(BenchError):
            run_fill_on_mock("GET key -> ?", b"*1\r\n-ERR no\r\n")


class TargetTest(unittest.TestCase):
    def test_a_ratio_target_uses_the_best_peer(self) -> None:
        self.assertEqual(
            evaluate_medians(RatioTarget(2), troupe=10, redis=30, valkey=20), "met"
        )
        self.assertIn(
            "missed", evaluate_medians(RatioTarget(2), troupe=10, redis=30, valkey=19)
        )
        only_redis = RatioTarget(2, (ServerKind.REDIS,))
        self.assertEqual(
            evaluate_medians(only_redis, troupe=10, redis=30, nats=1), "met"
        )
        self.assertEqual(evaluate_medians(only_redis, troupe=10, nats=100), "")

    def test_higher_is_better_for_throughput(self) -> None:
        rate = Unit.PER_SECOND
        self.assertEqual(
            evaluate_medians(RatioTarget(2), rate, troupe=40, redis=10, valkey=20),
            "met",
        )
        self.assertIn(
            "missed",
            evaluate_medians(RatioTarget(2), rate, troupe=40, redis=10, valkey=21),
        )

    def test_p99_is_corrected_for_coordinated_omission(self) -> None:
        self.assertEqual(compute_corrected_p99([0.5] * 999 + [5], interval=1), 0.5)
        self.assertEqual(compute_corrected_p99([0.5] * 900 + [100], interval=1), 90)

    def test_the_baseline_applies_only_with_or_baseline(self) -> None:
        target = RatioTarget(2, or_baseline=True)
        self.assertIn(
            "met", evaluate_medians(target, troupe=109, redis=120, canned=100)
        )
        self.assertIn(
            "missed", evaluate_medians(target, troupe=111, redis=120, canned=100)
        )
        self.assertIn(
            "missed",
            evaluate_medians(RatioTarget(2), troupe=109, redis=120, canned=100),
        )

    def test_an_absolute_target_checks_minimum_and_maximum(self) -> None:
        self.assertEqual(evaluate_medians(AbsoluteTarget(maximum=10), troupe=10), "met")
        self.assertIn("missed", evaluate_medians(AbsoluteTarget(maximum=10), troupe=11))
        self.assertIn("missed", evaluate_medians(AbsoluteTarget(minimum=10), troupe=9))
