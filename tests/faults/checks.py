"""Safety and coverage checks of a history that ends with final reads of all data."""

from collections import Counter
from itertools import groupby
from operator import attrgetter

from tests.faults.history import Outcome, Violation, group_by, select_operations
from tests.faults.linearizability import REGISTER_KINDS, check_register

LOST_WRITE = "an acknowledged append is lost or has moved"
LOST_JOB = "an acknowledged job is lost"
DUPLICATE_ACK = "a job has two accepted acknowledgements"
WRITE_KINDS = ("write", "append", "add", "ack")
MIN_OPERATIONS_PER_KIND = 20


def check_safety(history):
    registers = group_by(
        [op for op in history if op.kind in REGISTER_KINDS], attrgetter("key")
    )
    for operations in registers.values():
        yield from check_register(operations)
    for final_read in select_operations(history, "read_list"):
        yield from _check_list(history, final_read.result)
    for final_read in select_operations(history, "list_done"):
        yield from _check_jobs(history, final_read.result)
    yield from _check_deliveries(history)


def check_coverage(history):
    """Checks that the history has enough operations for `check_safety` to be
    meaningful."""
    counts = Counter(op.kind for op in history if op.outcome is Outcome.OK)
    for kind in (*REGISTER_KINDS, "append", "peek", "add", "take", "ack"):
        if counts[kind] < MIN_OPERATIONS_PER_KIND:
            yield Violation("too few operations", f"{counts[kind]} of kind {kind}")
    for kind in ("read_list", "list_done"):
        if not counts[kind]:
            yield Violation("no final read", kind)
    if not count_leader_changes(history):
        yield Violation("the leader never changed", None)
    if len(get_replica_reads(history)) < MIN_OPERATIONS_PER_KIND:
        yield Violation("too few operations", "reads on replicas")


def count_leader_changes(history):
    appends = sorted(select_operations(history, "append"), key=attrgetter("result"))
    return len(list(groupby(op.node for op in appends))[1:])


def get_replica_reads(history):
    """Returns the reads served by a node other than the one that acknowledged the
    write."""
    written_on = {op.argument: op.node for op in select_operations(history, "write")}
    reads = select_operations(history, "read")
    return [op for op in reads if written_on.get(op.result, op.node) != op.node]


def _check_origins(history, kind, values):
    """Checks that each of `values` comes from one operation that may have executed."""
    possible = select_operations(history, kind) + select_operations(
        history, kind, outcome=Outcome.UNKNOWN
    )
    for value in Counter(values) - Counter(op.argument for op in possible):
        yield Violation(f"an {kind} executed twice, or although it was rejected", value)


def _check_list(history, items):
    positions = {item: position for position, item in enumerate(items, start=1)}
    for op in select_operations(history, "append"):
        if positions.get(op.argument) != op.result:
            yield Violation(LOST_WRITE, op)
    for op in select_operations(history, "peek"):
        if op.result is not None and op.result not in positions:
            yield Violation("an item was read and then lost", op)
    yield from _check_origins(history, "append", items)


def _check_jobs(history, done_jobs):
    for op in select_operations(history, "add"):
        if done_jobs.get(op.result, [None])[0] != op.argument:
            yield Violation(LOST_JOB, op)
    for op in select_operations(history, "ack"):
        if done_jobs.get(op.key, [None, None])[1] != op.argument:
            yield Violation("an accepted acknowledgement is lost", op)
    yield from _check_origins(
        history, "add", [payload for payload, _ in done_jobs.values()]
    )
    yield from _check_origins(
        history, "ack", [token for _, token in done_jobs.values()]
    )


def _check_deliveries(history):
    acks = group_by(select_operations(history, "ack"), attrgetter("key"))
    for accepted in acks.values():
        if len(accepted) > 1:
            yield Violation(DUPLICATE_ACK, accepted)
    takes = [op for op in select_operations(history, "take") if op.result]
    for deliveries in group_by(takes, lambda op: op.result[1]).values():
        if len(deliveries) > 1:
            yield Violation("a token was issued twice", deliveries)
    for op in takes:
        if any(ack.end < op.start for ack in acks.get(op.result[0], [])):
            yield Violation("a finished job was delivered", op)
