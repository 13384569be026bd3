"""The `troupe` command on a group and on shards, with a real etcd."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.scenarios.support.cluster import EtcdFixture
from tests.scenarios.support.server import BUILD, TIMEOUT_SECONDS, Server, wait_until

KEY_IN_A, OTHER_KEY_IN_A, KEY_IN_B = "b", "c", "a"  # The slots 3300, 7365 and 15495.


def run_process(url, *args, stdin=""):
    return subprocess.run(
        [BUILD / "troupe", "--url", url, *map(str, args)],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )


def run_troupe(url, *args, status=0, stdin=""):
    """Returns standard output, or standard error if `status` is 1, 2 or 3."""
    result = run_process(url, *args, stdin=stdin)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status in (1, 2, 3) else result.stdout


def run_json(url, *args, status=0):
    lines = run_troupe(url, "--json", *args, status=status).splitlines()
    return [json.loads(line) for line in lines]


@contextmanager
def start_process(url, *args):
    command = [BUILD / "troupe", "--url", url, *map(str, args)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def start_restored_server(directory):
    server = Server(directory.parent, ["--dir", directory])
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture(scope="class")
def etcd(tmp_path_factory):
    with EtcdFixture(tmp_path_factory.mktemp("etcd")) as etcd:
        yield etcd


class TestGroup:
    @pytest.fixture(scope="class")
    def shared_group(self, etcd):
        return etcd.start_group()

    @pytest.fixture
    def group(self, shared_group):
        shared_group.reset()
        return shared_group

    def test_status_shows_each_nodes_role(self, group):
        (status,) = run_json(group.get_replicas()[0].url, "cluster", "status")
        assert (status["mode"], status["state"]) == ("group", "ok")
        assert status["shards"][0]["leader"] == group.get_leader().address
        table = run_troupe(group.url, "cluster", "status").splitlines()
        assert table[1].split()[3:7] == [
            group.get_leader().address,
            "leader",
            "in",
            "sync",
        ]
        assert [row.split()[4] for row in table[2:4]] == ["replica"] * 2
        assert table[4] == "group ok; etcd up"
        create = ["cluster", "create", "main"]
        assert "--cluster-enabled" in run_troupe(group.url, *create, status=1)

    def test_a_partitioned_replica_only_degrades_the_status(self, group, etcd):
        isolated_node = etcd.start_rejected_node("main")
        wait_until(
            lambda: run_json(isolated_node.url, "cluster", "status")[0]["warning"]
        )
        (status,) = run_json(isolated_node.url, "cluster", "status")
        assert (status["state"], status["problem"]) == ("degraded", None)
        assert "1 of the 4 nodes" in status["warning"]
        isolated_node.kill()

    def test_failover_transfers_leadership_to_the_named_replica(self, group):
        old_leader, (seed_node, target_node) = group.get_leader(), group.get_replicas()
        assert run_json(
            seed_node.url, "cluster", "failover", "--to", target_node.address
        ) == [{"shard": "main", "from": old_leader.address, "to": target_node.address}]
        assert target_node.is_leader()
        invalid_failover = ["cluster", "failover", "--to", "127.0.0.1:1"]
        assert "not a replica" in run_troupe(group.url, *invalid_failover, status=1)
        assert "are main" in run_troupe(group.url, "cluster", "failover", "x", status=2)

    def test_data_goes_to_the_leader_and_a_node_command_to_the_named_node(self, group):
        replica = group.get_replicas()[0].url
        assert run_troupe(replica, "call", "INCR", "n") == "1\n"
        assert "role:slave" in run_troupe(replica, "call", "INFO", "replication")
        assert "role:master" in run_troupe(group.url, "call", "INFO", "replication")
        assert "READONLY" in run_troupe(replica, "--direct", "add", "q", "x", status=1)

    def test_a_backup_through_a_replica_starts_a_server(self, group, tmp_path):
        run_troupe(group.url, "add", "q", "kept")
        run_troupe(group.get_replicas()[0].url, "backup", tmp_path / "copy")
        with start_restored_server(tmp_path / "copy") as server:
            assert server.get_stats()["ready"] == 1

    def test_a_file_is_added_once_across_a_leader_crash(self, group, tmp_path):
        job_count, leader = 100_000, group.get_leader()
        (tmp_path / "jobs").write_text("".join(f"{n}\n" for n in range(job_count)))
        with start_process(
            leader.url, "add", "q", "--file", tmp_path / "jobs"
        ) as add_process:
            wait_until(lambda: leader.get_stats()["ready"])
            leader.kill()
            assert add_process.poll() is None
            assert add_process.wait(TIMEOUT_SECONDS) == 0
        assert group.get_leader().get_stats()["ready"] == job_count

    def test_a_command_that_starts_in_an_election_waits_for_it(self, group):
        with start_process(group.url, "work", "q", "--", "tr", "a-z", "A-Z"):
            group.get_leader().wait_for_blocked_calls()
            group.get_leader().kill()
            assert run_troupe(group.url, "add", "q", "loud", "--wait") == "LOUD"

    def test_status_fails_while_nothing_is_served(self, group):
        leader, (other, survivor) = group.get_leader(), group.get_replicas()
        leader.kill()
        other.kill()
        (status,) = run_json(group.url, "cluster", "status", status=6)
        assert "main" in status["problem"]
        short_timeout_args = ["--wait-for-server", "500ms", "add", "q", "x"]
        assert "the node is not the leader" in run_troupe(
            group.url, *short_timeout_args, status=3
        )
        survivor.kill()
        assert "refused" in run_troupe(group.url, "cluster", "status", status=3)
        assert "refused" in run_troupe(group.url, "queues", status=3)


class TestShards:
    @pytest.fixture(scope="class")
    def shared_shards(self, etcd):
        shards = etcd.start_shards(size=2, create=False)
        url = shards[0].get_replicas()[0].url
        assert "not laid out" in run_troupe(url, "cluster", "status", status=6)
        assert "not served" in run_troupe(url, "add", "q", "x", status=1)
        assert "'typo'" in run_troupe(url, "cluster", "create", "a", "typo", status=1)
        run_troupe(url, "cluster", "create", status=2)
        run_troupe(url, "cluster", "create", "a", "b")
        return shards

    @pytest.fixture
    def url(self, shared_shards):
        for shard in shared_shards:
            shard.reset()
        return shared_shards[0].url

    def test_the_slots_are_assigned_once(self, url):
        (status,) = run_json(url, "cluster", "status")
        assert [shard["slots"] for shard in status["shards"]] == [
            [0, 8191],
            [8192, 16383],
        ]
        assert None not in [n["lag"] for s in status["shards"] for n in s["nodes"]]
        assert "already" in run_troupe(url, "cluster", "create", "a", status=1)

    def test_failover_requires_a_shard(self, url, shared_shards):
        assert "are a, b" in run_troupe(url, "cluster", "failover", status=2)
        (replica,) = shared_shards[1].get_replicas()
        assert replica.address in run_troupe(url, "cluster", "failover", "b")
        assert replica.is_leader()

    def test_queues_and_jobs_of_every_shard_are_shown(self, url):
        jobs = {
            queue: run_troupe(url, "add", queue, "x").strip()
            for queue in (KEY_IN_A, KEY_IN_B)
        }
        assert [row["queue"] for row in run_json(url, "queues")] == sorted(jobs)
        assert [row["queue"] for row in run_json(url, "queues", "--shard", "b")] == [
            KEY_IN_B
        ]
        assert "cancelled" in run_troupe(url, "cancel", KEY_IN_B, jobs[KEY_IN_B])
        assert "ready" in run_troupe(url, "retry", KEY_IN_B, jobs[KEY_IN_B])
        assert [job["id"] for job in run_json(url, "jobs", KEY_IN_B)] == [
            jobs[KEY_IN_B]
        ]
        assert "no shard c" in run_troupe(url, "queues", "--shard", "c", status=3)

    def test_a_shard_scoped_command_requires_a_shard_option(self, url):
        run_troupe(url, "call", "SET", KEY_IN_B, 1)
        for command in ["FLUSHALL"], ["SWAPDB", 0, 1], ["QUEUE.SCAN", 0]:
            assert "--each-shard" in run_troupe(url, "call", *command, status=2)
        assert run_json(url, "call", "--each-shard", "DBSIZE") == [{"a": 0, "b": 1}]
        assert run_json(url, "call", "--shard", "b", "KEYS", "*") == [[KEY_IN_B]]

    def test_a_backup_has_a_directory_for_each_shard(self, url, tmp_path):
        for key in KEY_IN_A, KEY_IN_B:
            run_troupe(url, "call", "SET", key, 1)
        run_troupe(url, "backup", tmp_path / "copy")
        for shard, key in ("a", KEY_IN_A), ("b", KEY_IN_B):
            with start_restored_server(tmp_path / "copy" / shard) as server:
                assert server.call("KEYS", "*") == [key]

    def test_a_worker_on_several_slots_honours_its_stop_options(self, url):
        queues = KEY_IN_A, KEY_IN_B, OTHER_KEY_IN_A
        for queue in queues:
            run_troupe(url, "add", queue, "--file", "-", stdin="1\n2\n3\n")
        work = "work", *queues, "--concurrency", 4
        assert len(run_json(url, *work, "--max-jobs", 5, "--", "true")) == 5
        assert len(run_json(url, *work, "--until-empty", "--", "true")) == 4
        assert [row["done"] for row in run_json(url, "queues")] == [3, 3, 3]
