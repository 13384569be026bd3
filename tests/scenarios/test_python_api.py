"""Features specific to the Python package."""

import asyncio
import gc
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest
import troupe
from troupe import aio
from troupe._core.call import Call, ignore_reply
from troupe._core.command_table import CommandTable
from troupe._core.prefetch import PrefetchLimit

from bench.harness.process import free_port
from tests.scenarios.support.drivers import PYTHON_PATH
from tests.scenarios.support.examples import check_mail_example
from tests.scenarios.support.server import ROOT, wait_until

PACKAGE = ROOT / "clients/python"


@pytest.fixture
def client(server):
    with troupe.Client(server.url) as client:
        yield client


@pytest.fixture
def command_table(client):
    table = CommandTable()
    table.load_reply(client.call("COMMAND", "PROPERTIES"))
    return table


@pytest.fixture
def start_worker(client, cleanup):
    def start_thread(handler):
        worker = troupe.Worker(client, "q", handler)
        thread = threading.Thread(target=worker.run)
        thread.start()
        cleanup.callback(thread.join)
        cleanup.callback(worker.stop)

    return start_thread


@pytest.mark.parametrize("name", ["mail.py", "mail_asyncio.py"])
def test_an_example_runs(server, name):
    check_mail_example(
        server, [sys.executable, PACKAGE / "examples" / name], PYTHON_PATH
    )


def test_the_readme_shows_the_example():
    example = (PACKAGE / "examples/mail.py").read_text()
    assert example in (PACKAGE / "README.md").read_text()


@pytest.mark.parametrize(
    "url, expected_message",
    [
        ("http://:secret@localhost", "must start with"),
        ("troupe://:secret@localhost:port", "port"),
        ("troupe://:secret/x@localhost", "port"),
        ("troupe://:secret@a:1,b:port", "port"),
        ("troupe://:secret@a:1,,b:2", "empty entry"),
        ("troupe://:secret@a:1,b:2?direct=yes", "one node"),
        ("troupe://:secret@a:1?direct=1", "yes or no"),
        ("troupe://:secret@localhost/one", "database"),
        ("troupe://:secret@localhost?ca=file", "troupes://"),
        ("troupes://:secret@localhost?verify=no", "parameter 'verify'"),
        ("troupe://:1?secret@localhost", "parameters"),
        ("troupe://:secret@localhost?call-timeout=soon", "call-timeout"),
        ("troupe://:secret@localhost?shard=a&shard=b", "'shard'"),
        ("troupe://:secret@localhost?shard=", "'shard'"),
        ("troupes://:secret@localhost?ca=absent.pem", "absent.pem"),
        ("unix://relative/path", "unix:///path"),
    ],
)
def test_the_error_for_an_invalid_url_omits_its_password(url, expected_message):
    with pytest.raises(ValueError, match=expected_message) as error_info:
        troupe.Client(url)
    assert "secret" not in str(error_info.value)


def test_an_invalid_argument_is_named_and_nothing_is_sent(client):
    queue = troupe.Queue(client, "q")
    for expected_message, make_invalid_call in {
        "argument 2 of SET is NoneType": lambda: client.call("SET", "a", None),
        "use transaction": lambda: client.call("multi"),
        "use subscribe": lambda: client.call("SUBSCRIBE", "news"),
        "commands must be a list": lambda: client.transaction(["INCR", "a"]),
        "retries": lambda: queue.add("x", retries=3),
        "JSON": lambda: queue.add_many(["x", object()]),
        "concurrency": lambda: troupe.Worker(client, "q", print, concurrency=0),
        "aio.Worker": lambda: troupe.Worker(client, "q", asyncio.sleep),
        "argument 1 of GET is list": lambda: client.send("GET", ["a"]),
        "argument 2 of SET does not fit": lambda: client.call("SET", "a", 2**64),
        "commands must": lambda: client.transaction(None),
        "keys must contain": lambda: client.watch().__enter__(),
        r"channels\[0\] must": lambda: client.subscribe(["a", "b"]),
        "patterns must contain": lambda: client.psubscribe(),
        "backlog must": lambda: client.subscribe("a", backlog=0),
        "url must": lambda: troupe.Client(6379),
        "connect_timeout must": lambda: troupe.Client(connect_timeout="5"),
        "call_timeout must": lambda: troupe.Client(call_timeout=-1),
        "tls must": lambda: troupe.Client(tls=True),
        "on_push must": lambda: troupe.Client(on_push="print"),
        "client must be troupe.Client": lambda: troupe.Queue(aio.Client(), "q"),
        "client must be troupe.aio.Client": lambda: aio.Worker(client, "q", print),
        "name must": lambda: troupe.Queue(client, None),
        "defaults must": lambda: troupe.Queue(client, "q", 3),
        "dealy": lambda: queue.add_nowait("x", dealy=1),
        "delay must be int or float or timedelta": lambda: queue.add("x", delay="5"),
        "lease must be a number": lambda: queue.add("x", lease=float("nan")),
        "at must be datetime": lambda: queue.add("x", at=5),
        "attempts must be at least 1": lambda: queue.add("x", attempts=0),
        "backoff must be a pair": lambda: queue.add("x", backoff=5),
        "item of after": lambda: queue.add("x", after=("q1", "id")),
        "replace must be bool": lambda: queue.add("x", unique="k", replace="no"),
        "replace needs unique": lambda: queue.add("x", replace=True),
        "debounce needs unique": lambda: troupe.Queue(client, "q", {"debounce": 0}).add(
            "x"
        ),
        "regardless needs after": lambda: queue.add("x", regardless=True, after=[]),
        "replace cannot .* id": lambda: queue.add("x", unique="k", replace=True, id=0),
        "debounce cannot .* delay": lambda: queue.add(
            "x", unique="k", debounce=1, delay=0
        ),
        "unique must": lambda: queue.add("x", unique=True),
        "payloads must": lambda: queue.add_many("text"),
        "job_id must": lambda: queue.get(None),
        "timeout must": lambda: queue.wait("id", timeout=-1),
        "concurency": lambda: troupe.Worker(client, "q", print, concurency=5),
        r"queues\[1\] must": lambda: troupe.Worker(client, ["q", None], print),
        "handler must be callable": lambda: troupe.Worker(client, "q", None),
        "generator": lambda: troupe.Worker(client, "q", lambda job: (yield)),
        "prefetch must": lambda: troupe.Worker(client, "q", print, prefetch=True),
        "grace must": lambda: troupe.Worker(client, "q", print, grace="1"),
        "handle_signals": lambda: troupe.Worker(client, "q", print, handle_signals=0),
        "delay must be a number": lambda: troupe.RetryLater(-1),
    }.items():
        with pytest.raises((TypeError, ValueError), match=expected_message):
            make_invalid_call()
    assert client.call("DBSIZE") == 0


def test_an_add_can_supply_the_option_that_a_default_needs(server):
    with troupe.Client(server.url) as client:
        queue = troupe.Queue(client, "q", defaults={"replace": True})
        job = queue.add("old", unique="key")
        assert queue.add("new", unique="key") == job
        assert queue.add("other", replace=False) != job


def test_calls_fail_after_the_connect_timeout():
    port = free_port()
    with troupe.Client(f"troupe://127.0.0.1:{port}", connect_timeout=0.05) as client:
        with pytest.raises(troupe.ConnectionFailed, match=str(port)):
            troupe.Queue(client, "q").add_many(range(5000))


def test_the_call_timeout_option_overrides_the_url(server):
    with troupe.Client(f"{server.url}?call-timeout=0", call_timeout=0.5) as client:
        client.call("PING")
        with server.suspend_process(), pytest.raises(
            troupe.CallTimedOut, match="GET.* 500 ms"
        ):
            client.call("GET", "a")


@pytest.mark.parametrize("direction", ["upload", "download"])
def test_a_transfer_that_makes_progress_does_not_time_out(server, proxy, direction):
    value = "x" * 40_000_000
    server.call("SET", "a", value)
    proxy.chunk_delay_seconds = 0.004  # At least 2.4 s for the value.
    with troupe.Client(proxy.url, call_timeout=2) as client:
        if direction == "upload":
            assert client.call("SET", "b", value) == "OK"
        else:
            assert len(client.call("GET", "a")) == len(value)


def test_every_command_that_can_wait_is_exempt_from_the_timeout(client, command_table):
    def is_exempt(command):
        name, *args = command.split()
        return command_table.is_exempt_from_timeout(Call(name, args, ignore_reply))

    blocking = [info[0] for info in client.call("COMMAND") if "blocking" in info[2]]
    assert "blpop" in blocking
    long_running = ["SAVE", "SNAPSHOT.READ 0", "SHUTDOWN", "FAILOVER"]
    long_running += ["CLUSTER failover", "CLUSTER CREATE a", "SENTINEL FAILOVER a"]
    for command in [*map(str.upper, blocking), *long_running]:
        assert is_exempt(command), command
    for command in "GET 5", "CLUSTER INFO", "CLUSTER", "UNKNOWN":
        assert not is_exempt(command), command


def test_the_first_key_is_found_from_command_properties(command_table):
    for command, expected_key in {
        "GET key": "key",
        "GET": None,
        "WATCH key": "key",
        "SSUBSCRIBE key": "key",
        "SUNSUBSCRIBE key": "key",
        "XINFO stream key": "key",
        "BLMPOP 2 1 key LEFT": "key",
        "EVAL script 1 key": "key",
        "EVAL script 0 argument": None,
        "EVAL script many key": None,
        "JOB.TAKE block 2000 queues key": "key",
        "JOB.TAKE QUEUES": None,
        "XREADGROUP GROUP STREAMS STREAMS BLOCK 2000 STREAMS key >": "key",
        "PUBLISH channel message": None,
        "UNKNOWN key": None,
    }.items():
        name, *args = command.split()
        assert command_table.find_first_key(name, args) == expected_key, command


def test_every_job_option_reaches_the_server(client):
    queue = troupe.Queue(client, "q", {"group": "acme", "priority": 1})
    run_at = datetime(2100, 1, 1, tzinfo=timezone.utc)
    parent = queue.add(b"\xff", at=run_at, priority=2, keep=timedelta(days=1))
    child = queue.add([1], after=[("q", parent)], regardless=True, max_lost=1, ttl=60)
    first = queue.add("old", unique="key", timeout=0.0001, delay=5)
    assert queue.add("new", replace=True, unique="key") == first
    assert queue.add("newer", debounce=60, unique="key") == first

    fields = queue.get(parent).fields
    assert (fields["group"], fields["priority"]) == (b"acme", 2)
    assert fields["run-at"] == run_at.timestamp() * 1000
    assert (queue.get(child).state, queue.get(child).payload) == ("blocked", b"[1]")
    assert (queue.get(first).state, queue.get(first).payload) == ("delayed", b"newer")
    assert queue.wait(first, timeout=0) is None
    assert (queue.cancel(first), queue.retry(first)) == ("cancelled", "ready")
    assert queue.get("absent") is None


def test_a_handler_can_set_its_retry_delay(client, start_worker):
    def handle_job(job):
        raise troupe.RetryLater(86400)

    start_worker(handle_job)
    queue = troupe.Queue(client, "q")
    job = queue.add("x")
    wait_until(lambda: queue.get(job).errors)
    fields = queue.get(job).fields
    assert fields["run-at"] - fields["error-times"][0] == pytest.approx(
        86400e3, rel=0.01
    )


def test_a_long_error_keeps_its_start_and_the_end_of_its_trace(client, start_worker):
    def handle_job(job):
        raise troupe.FatalError("start " + "é" * 10_000 + " end")

    start_worker(handle_job)
    queue = troupe.Queue(client, "q")
    [error] = queue.wait(queue.add("x")).errors
    assert "FatalError: start" in error and error.endswith("é end\n")


@pytest.mark.parametrize(
    "handler, expected_message",
    [
        (lambda job: job.progress(object()), "cannot serialise progress"),
        (lambda job: job.progress("x" * 65537), "65536"),
        (lambda job: job.sleep("1"), "seconds must be"),
        (lambda job: asyncio.sleep(0), "aio.Worker"),
    ],
)
def test_a_misuse_in_a_handler_fails_the_attempt(
    client, start_worker, handler, expected_message
):
    start_worker(handler)
    queue = troupe.Queue(client, "q")
    assert expected_message in queue.wait(queue.add("x", attempts=1)).errors[0]


@pytest.mark.parametrize(
    "payload_bytes, requested_count, expected_limit",
    [(1, 4, 2000), (1 << 20, 4, 15), (1, 100, 8)],
)
def test_prefetch_is_bounded_by_count_bytes_and_batch_size(
    payload_bytes, requested_count, expected_limit
):
    prefetch = PrefetchLimit(2000)
    prefetch.record_batch(4, requested_count, 4 * payload_bytes)
    for _ in range(5000):
        prefetch.record_completion(0)
    assert prefetch.job_count == expected_limit
    prefetch.record_completion(1)
    assert prefetch.job_count == expected_limit - 1


def test_a_worker_raises_if_its_queue_has_the_wrong_type(client):
    client.call("SET", "q", "text")
    with pytest.raises(troupe.ServerError, match="WRONGTYPE"):
        troupe.Worker(client, "q", print).run()


def test_threads_that_share_a_client_lose_no_watched_update(client):
    def increment(_):
        while True:
            with client.watch("n") as watcher:
                value = int(watcher.call("GET", "n") or 0)
                if watcher.transaction([["SET", "n", value + 1]]):
                    return

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(20)))
    assert client.call("GET", "n") == b"20"


def test_adds_from_a_forked_child_are_not_deduplicated(client):
    queue = troupe.Queue(client, "q")
    queue.add("before")
    child = multiprocessing.get_context("fork").Process(
        target=queue.add, args=["child"]
    )
    child.start()
    child.join()
    queue.add("after")
    assert queue.stats()["ready"] == 3


def test_a_subscription_fails_when_its_backlog_overflows(client):
    subscription = client.subscribe("news", backlog=2)
    for number in range(3):
        client.call("PUBLISH", "news", number)
    wait_until(lambda: client.call("PUBLISH", "news", "late") == 0)
    assert [subscription.get().payload, subscription.get().payload] == [b"0", b"1"]
    with pytest.raises(troupe.SubscriptionOverflow):
        subscription.get()


def test_close_completes_calls_and_cancels_blocking_calls(client, server):
    pop = client.send("BLPOP", "list", 0)
    adds = [troupe.Queue(client, "q").add_nowait(number) for number in range(100)]
    client.close()
    assert len({add.result() for add in adds}) == server.get_stats()["ready"] == 100
    with pytest.raises(troupe.CallCancelled):
        pop.result()
    with pytest.raises(troupe.ConnectionFailed, match="closed"):
        client.call("PING")


def test_a_garbage_collected_client_closes_its_connection(server):
    troupe.Client(server.url).call("CLIENT", "SETNAME", "dropped")
    gc.collect()
    wait_until(lambda: "dropped" not in server.call("CLIENT", "LIST"))


def test_cancelling_a_task_cancels_its_call_and_the_client_outlives_its_loop(server):
    client = aio.Client(server.url)

    async def cancel_blocking_call():
        await client.call("PING")
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(client.call("BLPOP", "list", 0), 0.01)
        await client.call("RPUSH", "list", "x")

    async def get_list_length():
        async with client:
            return await client.call("LLEN", "list")

    asyncio.run(cancel_blocking_call())
    assert asyncio.run(get_list_length()) == 1
