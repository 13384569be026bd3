"""failover_run.py sentinel|cluster PORT...: failover_run.js for redis-py."""

import select
import sys
from itertools import count

from redis.backoff import ConstantBackoff
from redis.cluster import ClusterNode, RedisCluster
from redis.retry import Retry
from redis.sentinel import Sentinel

WRITES_PER_REQUEST = 20
RETRY = Retry(ConstantBackoff(0.1), 600)


def connect(mode, *ports):
    nodes = [("127.0.0.1", int(port)) for port in ports]
    if mode == "sentinel":
        # With `retry`, redis-py 7.4 reconnects to the old leader without querying
        # Sentinel.
        return Sentinel(nodes).master_for("main")
    return RedisCluster(
        startup_nodes=[ClusterNode(*node) for node in nodes], retry=RETRY
    )


def call_with_retry(call, *arguments):
    return RETRY.call_with_retry(lambda: call(*arguments), lambda _: None)


def main():
    client, target_count = connect(*sys.argv[1:]), None
    for number in count():
        call_with_retry(client.set, f"redis-py-{number}", number**2)
        if number == target_count:
            print("written", flush=True)
        if select.select([sys.stdin], [], [], 0.02)[0]:
            if not sys.stdin.readline():
                break
            target_count = number + WRITES_PER_REQUEST
    for written in range(number + 1):
        value = call_with_retry(client.get, f"redis-py-{written}")
        assert value == b"%d" % written**2, f"redis-py lost write {written}"


if __name__ == "__main__":
    main()
