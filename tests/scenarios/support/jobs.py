"""Prepares queues, and runs the checks that several topologies share."""

from tests.scenarios.support.server import wait_until

LEASE_MS = 1500
SPIN_PAYLOAD = f"spin {2 * LEASE_MS}"
WARM_UP_PAYLOADS = ["echo x"] * 100  # Enough short jobs for a Worker to prefetch.

_ADD_SCRIPT = """
local ids, count = {}, tonumber(ARGV[1])
for index = 1, count do
  ids[index] = redis.call('JOB.ADD', KEYS[1], ARGV[index + 1], unpack(ARGV, count + 2))
end
return ids
"""


def add_jobs(server, payloads, *options, queue="q"):
    """Adds the jobs atomically, and returns their ids."""
    return server.call(
        "EVAL", _ADD_SCRIPT, 1, queue, len(payloads), *payloads, *options
    )


def add_isolated_job(server, payload, queue="q"):
    """Adds a job to an empty queue and loses its lease twice, so that its next
    delivery is isolated."""
    job = server.call("JOB.ADD", queue, payload, "LEASE", 1)
    for lost_count in 1, 2:
        server.call("JOB.TAKE", "QUEUES", queue)
        wait_until(lambda: server.get_job(job, queue)["lost"] == lost_count)
    server.call("JOB.UPDATE", queue, job, "LEASE", LEASE_MS)
    return job


def get_total(server, event, queue="q"):
    """Returns one of the `totals` of QUEUE.STATS."""
    fields = server.call("QUEUE.STATS", queue, "FULL")
    totals = fields[fields.index("totals") + 1]
    return totals[totals.index(event) + 1]


def wait_for_renewal(server, job, queue="q"):
    """Returns once the job has been active for longer than one lease of LEASE_MS."""
    initial_expiry = server.get_job(job, queue)["lease-ends-at"]
    wait_until(
        lambda: server.get_job(job, queue)["lease-ends-at"] > initial_expiry + LEASE_MS
    )


def check_spinning_job_runs_once(client, server, queue="q"):
    """`client` must have a Worker for `queue`."""
    job = server.call("JOB.ADD", queue, SPIN_PAYLOAD, "LEASE", LEASE_MS)
    final_job = server.wait_for_job(job, queue)
    assert (final_job["result"], final_job["lost"]) == ("spun", 0)
    assert len(client.wait_for_events("started", job=job)) == 1


def check_command_stops_prefetched_jobs(client, server, release_file, command):
    """`client` must have a Worker of concurrency 1 for the queue `command[1]`."""
    queue = command[1]
    payloads = [*WARM_UP_PAYLOADS, f"hold {release_file}", *["sleep 30"] * 100]
    jobs = add_jobs(server, payloads, queue=queue)
    client.wait_for_events("started", job=jobs[-101])
    server.call(*command)
    release_file.touch()
    wait_until(lambda: server.get_stats(queue)["active"] == 0)
    assert server.get_stats(queue)["ready"] >= 97
    assert sum(len(client.get_events("started", job=job)) for job in jobs[-100:]) <= 3
