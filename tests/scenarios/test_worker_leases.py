"""Leases are renewed while a worker's process runs, even if a handler never yields."""

from collections import Counter

from tests.scenarios.support.jobs import (
    LEASE_MS,
    SPIN_PAYLOAD,
    WARM_UP_PAYLOADS,
    add_jobs,
)
from tests.scenarios.support.server import wait_until


def test_no_job_runs_twice_while_a_handler_spins(connect, client, server):
    payloads = [*WARM_UP_PAYLOADS, SPIN_PAYLOAD, *["echo x"] * 100]
    jobs = add_jobs(server, payloads, "LEASE", LEASE_MS)
    client.start_worker()
    client.wait_for_events("started", job=jobs[-101])
    other_client = connect(server.url)
    other_client.start_worker()
    wait_until(lambda: server.get_stats()["done"] == len(jobs))
    for worker in client, other_client:
        worker.process.terminate()
        assert worker.wait_for_exit() == 0
    starts = client.get_events("started") + other_client.get_events("started")
    assert Counter(event["job"] for event in starts) == Counter(jobs)
    spinning_job = server.get_job(jobs[-101])
    assert (spinning_job["result"], spinning_job["lost"]) == ("spun", 0)


def test_a_stopped_process_loses_its_lease_and_logs_it(client, server, release_file):
    job = client.add_job(f"hold {release_file}", lease=LEASE_MS, job="suspended-job")
    client.start_worker()
    client.wait_for_events("started")
    with client.suspend_process():
        wait_until(lambda: server.get_job(job)["lost"] == 1)
    client.wait_for_events("interrupted", job=job)
    client.wait_for_log_line(job)
    release_file.touch()
    assert server.wait_for_job(job)["result"] == "held"


def test_a_job_whose_lease_expired_in_an_unread_reply_does_not_start(client, server):
    client.start_worker()
    server.wait_for_blocked_calls()
    with client.suspend_process():
        job = server.call("JOB.ADD", "q", "echo x", "LEASE", LEASE_MS)
        wait_until(lambda: server.get_job(job)["lost"] == 1)
        [delivery] = server.call("JOB.TAKE", "QUEUES", "q")
        server.call("JOB.ACK", *delivery[:3])
    later_job = client.add_job("echo later")
    client.wait_for_events("started", job=later_job)
    assert not client.get_events("started", job=job)


def test_a_handler_that_returns_after_a_lost_lease_is_acknowledged(
    client, server, release_file
):
    job = client.add_job(f"ignore {release_file}", lease=LEASE_MS, job="late-job")
    client.start_worker()
    client.wait_for_events("started")
    server.call("QUEUE.PAUSE", "q")
    with client.suspend_process():
        wait_until(lambda: server.get_job(job)["lost"] == 1)
    client.wait_for_log_line(job)
    assert client.execute("stuck") == []
    release_file.touch()
    assert server.wait_for_job(job)["result"] == "held"
