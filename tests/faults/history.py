"""Recorded operations and their results. All times are from one monotonic clock."""

import enum
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple


class Outcome(enum.Enum):
    OK = "ok"
    REJECTED = "rejected"  # Not executed, and never will be.
    UNKNOWN = "unknown"  # May have executed, or may execute later.


@dataclass(eq=False)
class Operation:
    """
    kind              key       argument         result
    write             register  value
    read              register                   value
    cas               register  (expected, new)  previous value
    append                      item             1-based position of the item
    peek                                         last item
    read_list                                    all items
    add                         payload          job id
    take                                         (id, token, payload), or None
    ack               job id    token
    count_unfinished                             number of unfinished jobs
    list_done                                    {id: (payload, token of the ack)}
    """

    kind: str
    start: float
    end: float
    key: Any = None
    argument: Any = None
    result: Any = None
    outcome: Outcome = Outcome.OK
    node: str = ""


class Violation(NamedTuple):
    rule: str
    evidence: Any


def select_operations(history, *kinds, outcome=Outcome.OK):
    return [op for op in history if op.kind in kinds and op.outcome is outcome]


def group_by(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
