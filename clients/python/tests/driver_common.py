"""Code that both drivers use. tests/scenarios/README.md specifies a driver."""

import ctypes
import json
import os
import signal
import sys
import threading
from decimal import Decimal

import troupe
from tests.scenarios.support.values import from_json, to_json

POLL_INTERVAL_SECONDS = 0.01
_ERROR_KINDS = {
    troupe.ServerError: "server",
    troupe.OutcomeUnknown: "unknown",
    troupe.CallTimedOut: "unknown",
    troupe.ConnectionFailed: "connection",
    troupe.CallCancelled: "cancelled",
    ValueError: "usage",
    TypeError: "usage",
}
_output_lock = threading.Lock()


def read_requests():
    # Not sys.stdin, whose lock a daemon thread must not hold at exit.
    for line in open(sys.stdin.fileno(), "rb", closefd=False):
        yield {name: from_json(value) for name, value in json.loads(line).items()}


def emit_line(**fields):
    with _output_lock:
        print(json.dumps(fields), flush=True)


def emit_response(request, get_result):
    try:
        emit_line(id=request["id"], result=to_json(get_result()))
    except tuple(_ERROR_KINDS) as error:
        kind, code = _ERROR_KINDS[type(error)], getattr(error, "code", None)
        emit_line(
            id=request["id"], error={"kind": kind, "code": code, "message": str(error)}
        )


def subscribe(client, request):
    if "pattern" in request:
        return client.psubscribe(request["pattern"])
    if "shard_channel" in request:
        return client.ssubscribe(request["shard_channel"])
    return client.subscribe(request["channel"])


def emit_message(request, message):
    text = {"channel": message.channel.decode(), "payload": message.payload.decode()}
    emit_line(event="message", subscription=request["id"], **text)


def get_job_options(request):
    options = {
        name: request.get(name)
        for name in ("attempts", "priority", "unique", "max_lost")
    }
    options |= {
        key: request[key] / 1000
        for key in ("lease", "delay", "timeout")
        if key in request
    }
    if "backoff" in request:
        options["backoff"] = [ms / 1000 for ms in request["backoff"]]
    return {"id": request.get("job"), **options}


def get_worker_options(request):
    return {
        "queues": request.get("queues") or request["queue"],
        "concurrency": request["concurrency"],
        "prefetch": request.get("prefetch"),
        "grace": request["grace"] / 1000,
    }


def start_job(job):
    """Runs the synchronous part of a job. Returns its action and its argument."""
    emit_line(event="started", job=job.id, attempt=job.attempt)
    action, _, argument = job.text.partition(" ")
    if action == "throw" or (action == "flaky" and job.attempt == 1):
        raise RuntimeError(argument)
    if action == "fatal":
        raise troupe.FatalError(argument)
    if action == "hold":
        job.progress("holding")
    if action == "spin":  # A function of a PyDLL holds the GIL.
        ctypes.PyDLL(None).usleep(int(argument) * 1000)
        return action, "spun"
    return action, Decimal(1) if action == "unserialisable" else argument


def finish_sleep_job(action):
    """Ends a `sleep` or `crash` job."""
    if action == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    return "slept"
