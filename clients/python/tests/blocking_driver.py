"""The scenarios' driver for the blocking client."""

import os
import queue
import sys
import threading
import time

import driver_common
import troupe

client = troupe.Client(sys.argv[1])
pending_calls = {}
subscriptions = {}
workers = []
worker_queue = queue.SimpleQueue()


def handle_job(job):
    action, argument = driver_common.start_job(job)
    if action in ("sleep", "crash"):
        job.sleep(int(argument) / 1000)
        return driver_common.finish_sleep_job(action)
    if action not in ("hold", "ignore"):
        return argument
    try:
        while not os.path.exists(argument):
            (job if action == "hold" else time).sleep(
                driver_common.POLL_INTERVAL_SECONDS
            )
    except troupe.JobInterrupted:
        driver_common.emit_line(event="interrupted", job=job.id)
        raise
    return "held"


def start_thread(target, *args):
    threading.Thread(target=target, args=args, daemon=True).start()


def forward_messages(request):
    for message in subscriptions[request["id"]]:
        driver_common.emit_message(request, message)


def execute_request(request):
    match request["op"]:
        case "transaction":
            return client.transaction(request["commands"])
        case "call_each":
            return client.call_each(*request["command"])
        case "cancel":
            pending_calls[request["target"]].cancel()
        case "subscribe":
            subscriptions[request["id"]] = driver_common.subscribe(client, request)
            start_thread(forward_messages, request)
        case "unsubscribe":
            subscriptions[request["target"]].close()
        case "work":
            options = driver_common.get_worker_options(request)
            workers.append(troupe.Worker(client, handler=handle_job, **options))
            worker_queue.put(workers[0])
        case "stuck":
            return [job.id for job in workers[0].stuck_jobs]


def start_request(request):
    if request["op"] == "call":
        call = pending_calls[request["id"]] = client.send(*request["command"])
    elif request["op"] == "add":
        job_queue = troupe.Queue(client, request["queue"])
        call = job_queue.add_nowait(
            request["payload"], **driver_common.get_job_options(request)
        )
    else:
        return start_thread(
            driver_common.emit_response, request, lambda: execute_request(request)
        )
    call.add_done_callback(
        lambda call: driver_common.emit_response(request, call.result)
    )


def process_requests():
    for request in driver_common.read_requests():
        start_request(request)
    os._exit(0)


start_thread(process_requests)
worker_queue.get().run()
