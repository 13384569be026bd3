"""Tests the history checkers on small histories."""

import random
from collections import Counter

import pytest

from tests.faults import checks
from tests.faults.history import Operation, Outcome
from tests.faults.linearizability import check_register

OK, REJECTED, UNKNOWN = Outcome


def make_write(value, start, end, outcome=OK):
    return Operation("write", start, end, argument=value, outcome=outcome)


def make_read(value, start, end):
    return Operation("read", start, end, result=value)


def make_cas(expected, new, actual, start, end, outcome=OK):
    return Operation("cas", start, end, None, (expected, new), actual, outcome)


LINEARIZABLE = {
    "a read during a write sees either value": [
        make_write("a", 0, 9),
        make_read(None, 1, 2),
        make_read("a", 3, 4),
    ],
    "a write with no reply never executes": [
        make_write("a", 0, 1, UNKNOWN),
        make_read(None, 2, 3),
    ],
    "a write with no reply executes much later": [
        make_write("a", 0, 1, UNKNOWN),
        make_write("b", 2, 3),
        make_read("b", 4, 5),
        make_read("a", 6, 7),
    ],
    "a CAS with no reply proves that a write with no reply executed": [
        make_write("a", 0, 1, UNKNOWN),
        make_cas("a", "b", None, 2, 3, UNKNOWN),
        make_read("b", 4, 5),
    ],
}
NOT_LINEARIZABLE = {
    "a lost write": [make_write("a", 0, 1), make_read(None, 2, 3)],
    "a stale read": [
        make_write("a", 0, 1),
        make_write("b", 2, 3),
        make_read("a", 4, 5),
    ],
    "a read from the future": [make_read("a", 0, 1), make_write("a", 2, 3)],
    "a rejected write that executed": [
        make_write("a", 0, 1, REJECTED),
        make_read("a", 2, 3),
    ],
    "a value that is read and then rolled back": [
        make_write("a", 0, 1, UNKNOWN),
        make_read("a", 2, 3),
        make_read(None, 4, 5),
    ],
    "two successful CAS operations on one value": [
        make_cas(None, "a", None, 0, 9),
        make_cas(None, "b", None, 0, 9),
    ],
    "a failed CAS that wrote its value": [
        make_write("a", 0, 1),
        make_cas(None, "b", "a", 2, 3),
        make_read("b", 4, 5),
    ],
}


@pytest.mark.parametrize("name", LINEARIZABLE | NOT_LINEARIZABLE)
def test_register_linearizability_is_decided(name):
    history = (LINEARIZABLE | NOT_LINEARIZABLE)[name]
    assert any(check_register(history)) == (name in NOT_LINEARIZABLE)


def is_linearizable(remaining, value=None):
    """Brute-force linearizability check that tries every order."""
    replied = [op for op in remaining if op.outcome is OK]
    for op in remaining:
        if any(other.end < op.start for other in replied):
            continue
        if op.kind != "write" and op.outcome is OK and op.result != value:
            continue
        next_value = op.argument if op.kind == "write" else value
        if op.kind == "cas" and op.argument[0] == value:
            next_value = op.argument[1]
        if is_linearizable(remaining - {op}, next_value):
            return True
    return not replied


def generate_history(rng):
    size = rng.randint(2, 7)
    history, values = [], [None]
    for value in range(size):
        start = value + rng.randint(0, 3)
        times = start, start + rng.randint(0, 4)
        outcome = rng.choice([OK, OK, UNKNOWN])
        expected, actual = rng.choices(values[-3:], k=2)
        choices = [
            make_write(value, *times, outcome),
            make_read(actual, *times),
            make_cas(expected, value, rng.choice([expected, actual]), *times, outcome),
        ]
        history.append(rng.choice(choices))
        if history[-1].kind != "read":
            values.append(value)
    return history


def test_check_register_agrees_with_brute_force(seed):
    rng, result_counts = random.Random(seed), Counter()
    for _ in range(10_000):
        history = generate_history(rng)
        expected = is_linearizable(frozenset(history))
        assert any(check_register(history)) != expected, history
        result_counts[expected] += 1
    assert min(result_counts[True], result_counts[False]) > 1000


def make_sequential_history(*steps):
    """Each step is (kind, key, argument, result), with an optional outcome."""
    return [
        Operation(kind, 2 * n, 2 * n + 1, *rest)
        for n, (kind, *rest) in enumerate(steps)
    ]


APPEND = ("append", None, "a", 1)
ADD = ("add", None, "p", "@1")
TAKE, RETAKE = [("take", None, None, ("@1", token, "p")) for token in "12"]
ACK, SECOND_ACK = [("ack", "@1", token, None) for token in "12"]


def make_final_list(*items):
    return "read_list", None, None, items


def make_final_jobs(token):
    return "list_done", None, None, {"@1": ("p", token)}


@pytest.mark.parametrize(
    "rule, steps",
    [
        (None, [APPEND, make_final_list("a")]),
        (None, [(*APPEND, UNKNOWN), make_final_list()]),
        (None, [(*APPEND, UNKNOWN), make_final_list("a")]),
        (None, [ADD, TAKE, RETAKE, (*ACK, REJECTED), SECOND_ACK, make_final_jobs("2")]),
        (None, [(*ADD, UNKNOWN), TAKE, (*ACK, UNKNOWN), make_final_jobs("1")]),
        (checks.LOST_WRITE, [APPEND, make_final_list()]),
        (
            checks.LOST_WRITE,
            [APPEND, ("append", None, "b", 2), make_final_list("b", "a")],
        ),
        ("an append executed twice", [(*APPEND, UNKNOWN), make_final_list("a", "a")]),
        ("although it was rejected", [(*APPEND, REJECTED), make_final_list("a")]),
        (
            "read and then lost",
            [(*APPEND, UNKNOWN), ("peek", None, None, "a"), make_final_list()],
        ),
        (checks.LOST_JOB, [ADD, ("list_done", None, None, {})]),
        (checks.DUPLICATE_ACK, [ADD, TAKE, RETAKE, ACK, SECOND_ACK]),
        (
            "acknowledgement is lost",
            [ADD, ACK, (*SECOND_ACK, UNKNOWN), make_final_jobs("2")],
        ),
        (
            "although it was rejected",
            [ADD, TAKE, (*ACK, REJECTED), make_final_jobs("1")],
        ),
        (
            "although it was rejected",
            [(*ADD, REJECTED), TAKE, ACK, make_final_jobs("1")],
        ),
        ("a token was issued twice", [ADD, TAKE, TAKE]),
        ("a finished job was delivered", [ADD, TAKE, ACK, RETAKE]),
    ],
)
def test_list_and_job_violations_are_detected(rule, steps):
    violated_rules = {
        violation.rule
        for violation in checks.check_safety(make_sequential_history(*steps))
    }
    assert [rule in name for name in violated_rules] == ([True] if rule else [])


def test_a_history_with_too_few_operations_fails():
    violated_rules = {
        violation.rule
        for violation in checks.check_coverage(make_sequential_history(APPEND))
    }
    assert violated_rules == {
        "too few operations",
        "no final read",
        "the leader never changed",
    }
