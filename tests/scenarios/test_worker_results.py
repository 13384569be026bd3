"""A handler that has returned is not run again, even if its result is lost."""

import pytest
import redis

from tests.scenarios.support.jobs import get_total
from tests.scenarios.support.server import wait_until


def check_result_is_reported_lost(client, server, job):
    final_job = server.wait_for_job(job)
    assert (final_job["state"], final_job["attempts"], final_job["result"]) == (
        "done",
        1,
        None,
    )
    assert len(final_job["errors"]) == 1
    client.wait_for_log_line(job)
    assert len(client.wait_for_events("started", job=job)) == 1


def test_an_unserialisable_result_is_reported_lost(client, server, request):
    if request.node.callspec.params["connect"] == "cpp":
        pytest.skip("a C++ handler can return only bytes")
    job = client.add_job("unserialisable x", job="odd-result")
    client.start_worker()
    check_result_is_reported_lost(client, server, job)


def test_a_result_above_the_request_limit_is_reported_lost(client, server):
    job = client.add_job("echo " + "x" * 2_000_000, job="large-result")
    server.call("CONFIG", "SET", "client-query-buffer-limit", "1mb")
    client.start_worker()
    check_result_is_reported_lost(client, server, job)


def test_a_job_is_acknowledged_at_maxmemory(client, server, release_file):
    job = client.add_job(f"hold {release_file}")
    client.start_worker()
    wait_until(lambda: server.get_job(job)["progress"])
    server.call("CONFIG", "SET", "maxmemory", 1)
    release_file.touch()
    wait_until(lambda: get_total(server, "done") == 1)
    assert len(client.get_events("started")) == 1


def test_a_queue_that_fills_maxmemory_is_drained(connect, start_server):
    server = start_server("--maxmemory", "8mb")
    with pytest.raises(redis.ResponseError, match="maxmemory"):
        for _ in range(400):
            server.call("JOB.ADD", "q", "echo " + "x" * 50_000)
    job_count = server.get_stats()["ready"]
    assert job_count > 0
    client = connect(server.url)
    client.start_worker(concurrency=4)
    wait_until(lambda: get_total(server, "done") == job_count)
    assert len(client.wait_for_events("started", job_count)) == job_count
