"""A client that records each operation in a history and never retries one."""

import time
from itertools import count

import redis

from tests.faults.history import Operation, Outcome

QUEUE, LIST = "jobs", "items"
LEASE_SECONDS = 0.4
REJECTION_CODES = ("READONLY", "CLUSTERDOWN", "MASTERDOWN", "STALE")
COMPARE_AND_SET_SCRIPT = """local found = redis.call('GET', KEYS[1])
if found == (ARGV[1] ~= '' and ARGV[1]) then redis.call('SET', KEYS[1], ARGV[2]) end
return found"""

_serials = count()


def _make_unique_value():
    return f"v{next(_serials)}"


class Client:
    """Connects to the first of `addresses` and moves to the next after a failure."""

    def __init__(self, history, addresses, timeout_seconds):
        self._history = history
        self._addresses = list(addresses)
        self._timeout_seconds = timeout_seconds
        self._connection = self._make_connection()

    def close(self):
        self._connection.disconnect()

    def read(self, key):
        return self._record("read", ["GET", key], key)

    def write(self, key):
        value = _make_unique_value()
        return self._record("write", ["SET", key, value], key, value)

    def compare_and_set(self, key, expected):
        value = _make_unique_value()
        command = ["EVAL", COMPARE_AND_SET_SCRIPT, 1, key, expected or "", value]
        return self._record("cas", command, key, (expected, value))

    def append_item(self):
        item = _make_unique_value()
        return self._record("append", ["RPUSH", LIST, item], argument=item)

    def peek_item(self):
        return self._record("peek", ["LINDEX", LIST, -1])

    def read_list(self):
        return self._record("read_list", ["LRANGE", LIST, 0, -1])

    def add_job(self):
        payload = _make_unique_value()
        options = ["LEASE", int(LEASE_SECONDS * 1000), "MAX-LOST", 1000]
        return self._record("add", ["JOB.ADD", QUEUE, payload, *options], None, payload)

    def take_job(self):
        return self._record(
            "take", ["JOB.TAKE", "QUEUES", QUEUE], parse=_parse_delivery
        )

    def ack_job(self, job_id, token):
        command = ["JOB.ACK", QUEUE, job_id, token, "RESULT", token]
        return self._record("ack", command, job_id, token)

    def count_unfinished_jobs(self):
        return self._record(
            "count_unfinished", ["QUEUE.STATS", QUEUE], parse=_parse_unfinished_count
        )

    def list_done_jobs(self):
        command = ["JOB.LIST", QUEUE, "done", "COUNT", 1_000_000]
        return self._record("list_done", command, parse=_parse_done_jobs)

    def _make_connection(self):
        host, port = self._addresses[0].split(":")
        return redis.Connection(
            host, port, socket_timeout=self._timeout_seconds, decode_responses=True
        )

    def _record(
        self, kind, command, key=None, argument=None, parse=lambda reply: reply
    ):
        start, node = time.monotonic(), self._addresses[0]
        outcome, reply = self._call(command)
        result = parse(reply) if outcome is Outcome.OK else reply
        end = time.monotonic()
        operation = Operation(kind, start, end, key, argument, result, outcome, node)
        self._history.append(operation)
        if outcome is not Outcome.OK and not reply.startswith("STALE"):
            self.close()
            self._addresses.append(self._addresses.pop(0))
            self._connection = self._make_connection()
        return operation

    def _call(self, command):
        """Returns the outcome and the reply. Raises on an undocumented error."""
        outcome_on_disconnect = Outcome.REJECTED
        try:
            self._connection.connect()
            outcome_on_disconnect = Outcome.UNKNOWN
            self._connection.send_command(*command)
            return Outcome.OK, self._connection.read_response()
        except (redis.ReadOnlyError, redis.BusyLoadingError) as error:
            return Outcome.REJECTED, str(error)
        except (redis.ConnectionError, redis.TimeoutError) as error:
            return outcome_on_disconnect, str(error)
        except redis.ResponseError as error:
            if not str(error).startswith(REJECTION_CODES):
                raise
            return Outcome.REJECTED, str(error)


def _parse_delivery(reply):
    for _, job_id, token, _, payload, _ in reply:
        return job_id, str(token), payload


def _to_dict(flat_pairs):
    return dict(zip(flat_pairs[::2], flat_pairs[1::2]))


def _parse_unfinished_count(reply):
    return sum(_to_dict(reply)[state] for state in ("ready", "active", "delayed"))


def _parse_done_jobs(reply):
    cursor, flat_jobs = reply
    assert str(cursor) == "0", f"JOB.LIST is incomplete: cursor is {cursor}"
    jobs = map(_to_dict, flat_jobs)
    return {job["id"]: (job["payload"], job["result"]) for job in jobs}
