"""A job that crashes its worker is the only job that ends dead."""

import signal

import pytest

from tests.scenarios.support.jobs import (
    WARM_UP_PAYLOADS,
    add_isolated_job,
    add_jobs,
    wait_for_renewal,
)
from tests.scenarios.support.server import wait_until

CRASH_LEASE_MS = 700


def restart_worker_until_drained(connect, server, concurrency):
    """Acts as a process supervisor."""

    def is_drained():
        stats = server.get_stats()
        return stats["ready"] + stats["active"] + stats["delayed"] == 0

    for _ in range(20):
        worker = connect(server.url)
        worker.send_request("work", queue="q", concurrency=concurrency, grace=0)
        wait_until(lambda: worker.process.poll() is not None or is_drained())
        if is_drained():
            return
        assert worker.wait_for_exit() == -signal.SIGKILL
    pytest.fail("the queue is not drained after 20 restarts")


def test_a_crash_does_not_dead_letter_concurrent_jobs(connect, server):
    payloads = ["crash 30", *["sleep 150"] * 7]
    jobs = add_jobs(server, payloads, "LEASE", CRASH_LEASE_MS)
    restart_worker_until_drained(connect, server, concurrency=8)
    assert [server.get_job(job)["state"] for job in jobs] == ["dead", *["done"] * 7]


@pytest.mark.parametrize("max_lost", [1, 2])
def test_a_crash_does_not_dead_letter_prefetched_jobs(connect, server, max_lost):
    payloads = [*WARM_UP_PAYLOADS, "crash 0", *["echo x"] * 50]
    jobs = add_jobs(server, payloads, "LEASE", 2 * CRASH_LEASE_MS, "MAX-LOST", max_lost)
    restart_worker_until_drained(connect, server, concurrency=1)
    assert server.get_job(jobs[-51])["state"] == "dead"
    assert server.get_stats()["done"] == len(jobs) - 1


def test_jobs_that_finished_before_a_crash_are_acknowledged(client, server):
    add_jobs(server, [*WARM_UP_PAYLOADS, "crash 500"])
    client.start_worker()
    assert client.wait_for_exit() == -signal.SIGKILL
    wait_until(lambda: server.get_stats()["done"] == len(WARM_UP_PAYLOADS))


def test_an_isolated_job_runs_alone(client, server, release_file, tmp_path):
    second_release_file = tmp_path / "second-release"
    isolated_job = add_isolated_job(server, f"hold {second_release_file}")
    running_job = client.add_job(f"hold {release_file}", priority=1)
    later_job = client.add_job("echo later", priority=-1)
    client.start_worker(concurrency=4)
    wait_until(lambda: server.get_job(isolated_job)["state"] == "active")
    wait_for_renewal(server, isolated_job)
    assert [event["job"] for event in client.wait_for_events("started")] == [
        running_job
    ]
    release_file.touch()
    wait_until(lambda: server.get_job(isolated_job)["progress"] == "holding")
    assert server.get_job(running_job)["state"] == "done"
    assert server.get_job(later_job)["state"] == "ready"
    second_release_file.touch()
    assert server.wait_for_job(later_job)["result"] == "later"
    final_job = server.get_job(isolated_job)
    assert (final_job["result"], final_job["lost"]) == ("held", 2)


def test_an_unstarted_isolated_job_is_released_at_shutdown(
    client, server, release_file
):
    isolated_job = add_isolated_job(server, "echo x")
    client.add_job(f"hold {release_file}", priority=1)
    client.start_worker(concurrency=2)
    client.wait_for_events("started")
    wait_until(lambda: server.get_job(isolated_job)["state"] == "active")
    client.process.terminate()
    wait_until(lambda: server.get_job(isolated_job)["state"] == "ready")
    release_file.touch()
    assert client.wait_for_exit() == 0
    assert server.get_job(isolated_job)["lost"] == 2
    assert not client.get_events("started", job=isolated_job)


def test_a_cancelled_isolated_job_does_not_start(client, server, release_file):
    isolated_job = add_isolated_job(server, "echo x")
    client.add_job(f"hold {release_file}", priority=1)
    client.start_worker(concurrency=2)
    wait_until(lambda: server.get_job(isolated_job)["state"] == "active")
    server.call("JOB.CANCEL", "q", isolated_job)
    release_file.touch()
    assert server.wait_for_job(client.add_job("echo next"))["result"] == "next"
    assert server.wait_for_job(isolated_job)["state"] == "cancelled"
    assert not client.get_events("started", job=isolated_job)
