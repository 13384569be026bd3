"""Handlers that exceed their job's TIMEOUT."""

import time

from tests.scenarios.support.jobs import LEASE_MS, add_isolated_job, wait_for_renewal
from tests.scenarios.support.server import wait_until

TIMEOUT_MS = 300


def check_log_reports_only_a_timeout(client, job):
    client.wait_for_log_line(job, "TIMEOUT", "result is discarded")
    for fragment in "lost", "STALE", "keeps its slot":
        assert not [line for line in client.log_lines if fragment in line]


def add_job_with_delayed_delivery(client, proxy, server, payload):
    """The server's TIMEOUT ends 3 s before the Worker's, so a renewal applies it."""
    client.start_worker()
    server.wait_for_blocked_calls()
    proxy.pause_replies()
    job = server.call("JOB.ADD", "q", payload, "TIMEOUT", 4000, "ATTEMPTS", 1)
    time.sleep(3)
    proxy.resume_replies()
    return job


def test_a_handler_is_interrupted_at_its_timeout(client, server, release_file):
    job = client.add_job(f"hold {release_file}", timeout=TIMEOUT_MS, attempts=1)
    client.start_worker()
    client.wait_for_events("interrupted", job=job)
    final_job = server.wait_for_job(job)
    assert (final_job["state"], final_job["lost"], len(final_job["errors"])) == (
        "dead",
        0,
        1,
    )
    assert final_job["ended-at"] - final_job["started-at"] >= TIMEOUT_MS


def test_a_timeout_fails_the_attempt_while_the_handler_spins(client, server):
    job = client.add_job("spin 4000", timeout=TIMEOUT_MS, lease=LEASE_MS, attempts=1)
    client.start_worker()
    final_job = server.wait_for_job(job)
    assert (final_job["state"], final_job["lost"]) == ("dead", 0)


def test_a_stuck_handler_is_reported_and_frees_its_slot(client, server, release_file):
    job = client.add_job(
        f"ignore {release_file}", timeout=TIMEOUT_MS, attempts=1, job="slow-job"
    )
    client.start_worker()
    assert server.wait_for_job(client.add_job("echo next"))["result"] == "next"
    assert client.execute("stuck") == [job]
    client.wait_for_log_line(job, "stuck")
    assert server.get_job(job)["state"] == "dead"
    release_file.touch()
    wait_until(lambda: client.execute("stuck") == [])


def test_concurrency_is_restored_after_a_stuck_handler_ends(
    client, server, release_file, tmp_path
):
    job = client.add_job(f"ignore {release_file}", timeout=TIMEOUT_MS, attempts=1)
    client.start_worker()
    wait_until(lambda: client.execute("stuck") == [job])
    release_file.touch()
    wait_until(lambda: client.execute("stuck") == [])
    first, second = (client.add_job(f"hold {tmp_path}/absent") for _ in range(2))
    wait_until(lambda: server.get_job(first)["progress"] == "holding")
    wait_until(lambda: server.get_job(second)["state"] == "ready")
    assert not client.get_events("started", job=second)


def test_a_stuck_handler_delays_neither_isolation_nor_exit(
    client, server, release_file
):
    isolated_job = add_isolated_job(server, "echo alone")
    client.add_job(f"ignore {release_file}", timeout=TIMEOUT_MS, attempts=1, priority=1)
    client.start_worker(concurrency=2)
    assert server.wait_for_job(isolated_job)["result"] == "alone"
    client.process.terminate()
    assert client.wait_for_exit() == 0


def test_a_stuck_unique_job_does_not_overlap_its_retry(client, server, release_file):
    options = {"timeout": TIMEOUT_MS, "lease": LEASE_MS, "backoff": [1, 1]}
    job = client.add_job(f"ignore {release_file}", unique="key", **options)
    client.start_worker(concurrency=2)
    wait_until(lambda: client.execute("stuck") == [job])
    wait_for_renewal(server, job)
    assert server.wait_for_job(client.add_job("echo next"))["result"] == "next"
    release_file.touch()
    assert server.wait_for_job(job)["result"] == "held"
    assert len(client.get_events("started", job=job)) == 1


def test_a_unique_job_is_retried_once_its_timed_out_handler_ends(
    client, server, release_file
):
    options = {"timeout": TIMEOUT_MS, "attempts": 2, "backoff": [1, 1]}
    job = client.add_job(f"hold {release_file}", unique="key", **options)
    client.start_worker(concurrency=2)
    final_job = server.wait_for_job(job)
    assert (final_job["state"], final_job["lost"], len(final_job["errors"])) == (
        "dead",
        0,
        2,
    )
    assert len(client.wait_for_events("interrupted", 2, job=job)) == 2


def test_a_late_acknowledgement_is_logged_as_a_timeout(client, server, release_file):
    job = client.add_job(f"ignore {release_file}", timeout=TIMEOUT_MS, attempts=1)
    client.start_worker()
    assert server.wait_for_job(job)["state"] == "dead"
    release_file.touch()
    check_log_reports_only_a_timeout(client, job)


def test_a_timeout_that_a_renewal_applies_is_not_a_lost_lease(
    proxied_client, proxy, server, release_file
):
    job = add_job_with_delayed_delivery(
        proxied_client, proxy, server, f"ignore {release_file}"
    )
    proxied_client.wait_for_log_line(job, "stuck")
    release_file.touch()
    check_log_reports_only_a_timeout(proxied_client, job)


def test_a_timeout_during_a_stall_is_not_a_lost_lease(proxied_client, proxy, server):
    job = add_job_with_delayed_delivery(proxied_client, proxy, server, "spin 3800")
    check_log_reports_only_a_timeout(proxied_client, job)
