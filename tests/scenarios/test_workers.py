"""Queue and Worker."""

import signal

import pytest

from tests.scenarios.support.drivers import CLIENTS
from tests.scenarios.support.jobs import add_jobs
from tests.scenarios.support.server import wait_until


@pytest.mark.parametrize("producer", CLIENTS)
def test_a_job_added_by_any_client_runs_in_any_other(connect, client, server, producer):
    client.start_worker()
    job = server.wait_for_job(connect(server.url, producer).add_job("echo żółć 🎭"))
    assert (job["state"], job["result"], job["attempts"]) == ("done", "żółć 🎭", 1)


def test_add_options_reach_the_server(client, server):
    assert client.add_job("x", job="mine", priority=-3, delay=3_600_000) == "mine"
    job = server.get_job("mine")
    assert job["priority"] == -3
    assert job["run-at"] - job["added-at"] == pytest.approx(3_600_000, rel=0.01)
    server.call("QUEUE.CONFIG", "q", "MAXLEN", 1)
    assert (
        client.get_error_code(client.send_request("add", queue="q", payload="y"))
        == "QUEUEFULL"
    )


def test_an_exception_fails_the_attempt_with_its_trace(client, server, request):
    client.start_worker()
    job = server.wait_for_job(
        client.add_job("throw no such user", attempts=2, backoff=[1, 1])
    )
    assert (job["state"], len(job["errors"])) == ("dead", 2)
    summary, *trace = job["errors"][0].splitlines()
    assert "no such user" in summary
    if request.node.callspec.params["connect"] != "cpp":  # C++ exceptions have none.
        assert any("driv" in line for line in trace)


def test_a_failure_is_logged_with_its_job_id_escaped(client, server):
    client.start_worker()
    server.wait_for_job(client.add_job("fatal bad address", job="first\nsecond"))
    client.wait_for_log_line("first", "second")
    client.wait_for_log_line("bad address")
    assert not any(line.startswith("second") for line in client.log_lines)


def test_a_failed_job_is_retried(client, server):
    client.start_worker()
    job = server.wait_for_job(client.add_job("flaky at last", backoff=[1, 1]))
    assert (job["state"], job["result"], job["attempts"]) == ("done", "at last", 2)


def test_a_fatal_error_is_not_retried(client, server):
    client.start_worker()
    job = server.wait_for_job(client.add_job("fatal bad address"))
    assert (job["state"], job["attempts"]) == ("dead", 1)
    assert "bad address" in job["errors"][0]


def test_short_jobs_are_taken_in_batches_and_run_once_each(
    proxied_client, proxy, server
):
    add_jobs(server, ["echo x"] * 3000)
    proxied_client.start_worker(concurrency=2)
    wait_until(lambda: server.get_stats()["done"] == 3000)
    started = proxied_client.wait_for_events("started", 3000)
    assert len({event["job"] for event in started}) == len(started) == 3000
    assert proxy.request_bytes.count(b"JOB.TAKE") < 1500


def test_a_worker_runs_as_many_jobs_as_its_concurrency(client, server, release_file):
    add_jobs(server, [f"hold {release_file}"] * 8)
    client.start_worker(concurrency=3)
    for event in client.wait_for_events("started", 3):
        wait_until(lambda: server.get_job(event["job"])["progress"] == "holding")
    assert server.get_stats()["active"] == len(client.get_events("started")) == 3
    release_file.touch()
    wait_until(lambda: server.get_stats()["done"] == 8)


def test_prefetched_jobs_are_released_behind_a_slow_job(client, server, release_file):
    add_jobs(server, ["echo x"] * 500 + [f"hold {release_file}"] * 100)
    client.start_worker()
    client.wait_for_events("started", 501)
    wait_until(lambda: server.get_stats()["ready"] == 99)


def test_a_lease_is_renewed_while_its_job_runs(client, server, release_file):
    job = client.add_job(f"hold {release_file}", lease=1500)
    client.start_worker()
    client.wait_for_events("started")
    initial_expiry = server.get_job(job)["lease-ends-at"]
    wait_until(lambda: server.get_job(job)["lease-ends-at"] > initial_expiry + 1500)
    release_file.touch()
    final_job = server.wait_for_job(job)
    assert (final_job["result"], final_job["lost"]) == ("held", 0)


@pytest.mark.parametrize("command", ["JOB.CANCEL", "JOB.DEL"])
def test_a_handler_is_interrupted_if_its_job_is_cancelled_or_deleted(
    client, server, release_file, command
):
    job = client.add_job(f"hold {release_file}", lease=1500)
    client.start_worker()
    client.wait_for_events("started")
    server.call(command, "q", job)
    client.wait_for_events("interrupted", job=job)
    assert server.wait_for_job(client.add_job("echo next"))["result"] == "next"
    stats = server.get_stats()
    assert (stats["cancelled"], stats["delayed"]) == (int(command == "JOB.CANCEL"), 0)


@pytest.mark.parametrize(
    "signal_number", [signal.SIGTERM, signal.SIGINT], ids=["TERM", "INT"]
)
def test_a_signal_lets_running_jobs_finish(
    proxied_client, proxy, server, release_file, signal_number
):
    running_job = proxied_client.add_job(f"hold {release_file}")
    proxied_client.start_worker(concurrency=2)
    proxied_client.wait_for_events("started")
    server.wait_for_blocked_calls()
    proxied_client.process.send_signal(signal_number)
    server.wait_for_blocked_calls(0)
    later_job = server.call("JOB.ADD", "q", "echo x")
    release_file.touch()
    assert proxied_client.wait_for_exit() == 0
    assert server.get_job(running_job)["result"] == "held"
    assert server.get_job(later_job)["state"] == "ready"


def test_jobs_that_exceed_the_grace_period_are_released(client, server, release_file):
    jobs = [
        client.add_job(f"hold {release_file}"),
        client.add_job(f"ignore {release_file}"),
    ]
    client.start_worker(concurrency=2, grace=50)
    client.wait_for_events("started", 2)
    client.process.terminate()
    assert client.wait_for_exit() == 0
    for job in map(server.get_job, jobs):
        assert (job["state"], job["attempts"], job["lost"]) == ("ready", 0, 0)


def test_a_job_delivered_during_a_shutdown_is_released(proxied_client, proxy, server):
    proxied_client.start_worker()
    server.wait_for_blocked_calls()
    proxy.pause_replies()
    job = server.call("JOB.ADD", "q", "echo x")
    proxied_client.process.terminate()
    wait_until(lambda: b"CANCEL" in proxy.request_bytes)
    proxy.resume_replies()
    assert proxied_client.wait_for_exit() == 0
    assert server.get_job(job)["state"] == "ready"
    assert not proxied_client.get_events("started")


@pytest.mark.parametrize("finish_time", ["during the outage", "after it"])
def test_a_job_survives_a_restart_of_the_server(
    client, server, release_file, finish_time
):
    job = client.add_job(f"hold {release_file}")
    client.start_worker(concurrency=2)
    client.wait_for_events("started")
    server.kill()
    if finish_time == "during the outage":
        release_file.touch()
    server.start()
    assert (
        server.wait_for_job(server.call("JOB.ADD", "q", "echo next"))["result"]
        == "next"
    )
    release_file.touch()
    assert server.wait_for_job(job)["result"] == "held"
    assert len(client.get_events("started", job=job)) == 1


def test_a_lost_reply_to_an_acknowledgement_causes_no_redelivery(
    proxied_client, proxy, server, release_file
):
    job = proxied_client.add_job(f"hold {release_file}")
    proxied_client.start_worker()
    proxied_client.wait_for_events("started")
    proxy.pause_replies()
    release_file.touch()
    assert server.wait_for_job(job)["state"] == "done"
    proxy.close_connections()
    assert (
        server.wait_for_job(server.call("JOB.ADD", "q", "echo next"))["result"]
        == "next"
    )
    assert len(proxied_client.get_events("started", job=job)) == 1


def test_the_job_of_a_killed_worker_is_redelivered(
    connect, client, server, release_file
):
    job = client.add_job(f"hold {release_file}", lease=1500)
    client.start_worker()
    client.wait_for_events("started")
    client.process.kill()
    client.wait_for_exit()
    release_file.touch()
    connect(server.url).start_worker()
    final_job = server.wait_for_job(job)
    assert (final_job["result"], final_job["lost"]) == ("held", 1)
