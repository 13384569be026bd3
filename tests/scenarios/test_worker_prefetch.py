"""A queue's limits hold for handler starts, although workers prefetch."""

import pytest

from tests.scenarios.support.jobs import (
    WARM_UP_PAYLOADS,
    add_jobs,
    check_command_stops_prefetched_jobs,
    get_total,
)
from tests.scenarios.support.server import wait_until


def count_prefetched_jobs(server, release_file):
    """Returns how many jobs were delivered behind one that fills the only slot."""
    jobs = add_jobs(
        server, [*WARM_UP_PAYLOADS, f"hold {release_file}", *["echo x"] * 100]
    )
    wait_until(lambda: server.get_job(jobs[-101])["progress"] == "holding")
    return sum(server.get_job(job)["started-at"] is not None for job in jobs[-100:])


@pytest.mark.parametrize(
    "command",
    [["QUEUE.PAUSE", "q"], ["QUEUE.CONFIG", "q", "RATE", 1, 3_600_000]],
    ids=["pause", "rate"],
)
def test_a_new_limit_stops_prefetched_jobs(client, server, release_file, command):
    client.start_worker()
    check_command_stops_prefetched_jobs(client, server, release_file, command)


def test_jobs_run_once_each_across_a_pause(client, server):
    client.start_worker(concurrency=2)
    jobs = add_jobs(server, ["echo x"] * 2000)
    client.wait_for_events("started", 500)
    server.call("QUEUE.PAUSE", "q")
    wait_until(lambda: server.get_stats()["active"] == 0)
    server.call("QUEUE.RESUME", "q")
    wait_until(lambda: server.get_stats()["done"] == len(jobs))
    assert len(client.wait_for_events("started", len(jobs))) == len(jobs)
    assert get_total(server, "lost") == 0


def test_a_rate_limited_job_is_delivered_only_to_a_free_slot(
    client, server, release_file
):
    server.call("QUEUE.CONFIG", "q", "RATE", 100_000, 1000)
    client.start_worker()
    assert count_prefetched_jobs(server, release_file) == 0


@pytest.mark.parametrize("prefetch", [0, 5])
def test_the_prefetch_option_bounds_unstarted_jobs(
    client, server, release_file, prefetch
):
    client.start_worker(prefetch=prefetch)
    assert count_prefetched_jobs(server, release_file) <= prefetch


def test_prefetch_is_disabled_without_queue_watch_permission(
    connect, server, release_file
):
    rules = ["on", ">secret", "~*", "+@all", "-queue.watch"]
    server.call("ACL", "SETUSER", "restricted", *rules)
    client = connect(server.url.replace("://", "://restricted:secret@"))
    client.start_worker()
    server.wait_for_job(add_jobs(server, WARM_UP_PAYLOADS)[-1])
    assert count_prefetched_jobs(server, release_file) == 0
