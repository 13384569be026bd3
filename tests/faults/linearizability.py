"""Decides exactly, in O(n log n), whether one register's history is linearizable.

Values are unique, so each read identifies its write. In any linearization a write is
followed directly by its reads, then by the compare-and-set that replaced its value, the
reads of that value, and so on. This sequence is a chain. The history is linearizable if
the order within each chain agrees with real time and the chains can be totally
ordered.
"""

from bisect import bisect_left
from itertools import accumulate
from math import inf
from operator import attrgetter

from tests.faults.history import (
    Operation,
    Outcome,
    Violation,
    group_by,
    select_operations,
)

REGISTER_KINDS = ("read", "write", "cas")
NOT_LINEARIZABLE = "a register is not linearizable"


def check_register(history):
    writers, readers = _index_by_value(history)
    for value, reads in readers.items():
        if value not in writers:
            yield Violation("a value was read that was never written", reads[0])
    cas_operations = [op for op in writers.values() if op.kind == "cas"]
    successors = group_by(cas_operations, lambda op: op.argument[0])

    chains, unreachable = [], set(cas_operations)
    for first in [op for op in writers.values() if op.kind == "write"]:
        steps, writer = [], [first]
        while writer:
            value = _get_written_value(writer[0])
            unreachable.discard(writer[0])
            steps += [writer[:1], readers.get(value, [])]
            writer = successors.get(value)
        yield from _check_order_within_chain(steps)
        chains.append([op for step in steps for op in step])
    for op in unreachable:
        yield Violation(NOT_LINEARIZABLE, ("its expected value was not current", op))
    yield from _check_order_between_chains(chains)


def _get_written_value(op):
    return op.argument if op.kind == "write" else op.argument[1]


def _get_end_time(op):
    return inf if op.outcome is Outcome.UNKNOWN else op.end


def _index_by_value(history):
    """Returns the operation that wrote each value, and the reads of each value."""
    writers, reads = {None: Operation("write", -inf, -inf)}, []
    for op in select_operations(history, *REGISTER_KINDS):
        if op.kind == "write" or op.kind == "cas" and op.result == op.argument[0]:
            writers[_get_written_value(op)] = op
        else:
            reads.append(op)

    # An operation with an unknown outcome executed if its value was observed. Otherwise
    # it can be ignored.
    unknown = select_operations(history, "write", "cas", outcome=Outcome.UNKNOWN)
    unobserved = {_get_written_value(op): op for op in unknown}
    observed = [op.result for op in select_operations(history, "read", "cas")]
    while observed:
        if op := unobserved.pop(observed.pop(), None):
            writers[_get_written_value(op)] = op
            if op.kind == "cas":
                observed.append(op.argument[0])
    return writers, group_by(reads, attrgetter("result"))


def _check_order_within_chain(steps):
    latest = steps[0][0]
    for step in steps[1:]:
        for op in step:
            if _get_end_time(op) < latest.start:
                yield Violation(NOT_LINEARIZABLE, (op, "must follow", latest))
        latest = max([latest, *step], key=attrgetter("start"))


def _check_order_between_chains(chains):
    """Chain A precedes chain B if an operation of A ends before one of B starts. Any
    cycle in this relation implies a cycle of length two, so only pairs are checked."""
    spans = [
        (min(chain, key=_get_end_time), max(chain, key=attrgetter("start")))
        for chain in chains
    ]
    spans.sort(key=lambda span: _get_end_time(span[0]))
    ends = [_get_end_time(first) for first, _ in spans]
    latest_by_prefix = list(
        accumulate(spans, lambda *pair: max(pair, key=lambda span: span[1].start))
    )
    for index, (first, last) in enumerate(spans):
        if earlier_count := min(index, bisect_left(ends, last.start)):
            other = latest_by_prefix[earlier_count - 1]
            if _get_end_time(first) < other[1].start:
                yield Violation(NOT_LINEARIZABLE, (other, "overlaps", (first, last)))
