"""The scenarios' driver for the asyncio client."""

import asyncio
import os
import sys
import threading

import driver_common
from troupe import aio

client = aio.Client(sys.argv[1])
loop = asyncio.new_event_loop()
pending_calls = {}
subscriptions = {}
tasks = []
workers = []


async def handle_job(job):
    action, argument = driver_common.start_job(job)
    if action in ("sleep", "crash"):
        await asyncio.sleep(int(argument) / 1000)
        return driver_common.finish_sleep_job(action)
    if action not in ("hold", "ignore"):
        return argument
    while not os.path.exists(argument):
        try:
            await asyncio.sleep(driver_common.POLL_INTERVAL_SECONDS)
        except asyncio.CancelledError:
            if action == "hold":
                driver_common.emit_line(event="interrupted", job=job.id)
                raise
    return "held"


async def forward_messages(request):
    async for message in subscriptions[request["id"]]:
        driver_common.emit_message(request, message)


async def run_worker():
    await workers[0].run()
    os._exit(0)


async def execute_request(request):
    match request["op"]:
        case "call":
            pending_calls[request["id"]] = client.send(*request["command"])
            return await pending_calls[request["id"]]
        case "transaction":
            return await client.transaction(request["commands"])
        case "call_each":
            return await client.call_each(*request["command"])
        case "add":
            job_queue = aio.Queue(client, request["queue"])
            return await job_queue.add(
                request["payload"], **driver_common.get_job_options(request)
            )
        case "cancel":
            pending_calls[request["target"]].cancel()
        case "subscribe":
            subscriptions[request["id"]] = await driver_common.subscribe(
                client, request
            )
            tasks.append(loop.create_task(forward_messages(request)))
        case "unsubscribe":
            subscriptions[request["target"]].close()
        case "work":
            options = driver_common.get_worker_options(request)
            workers.append(aio.Worker(client, handler=handle_job, **options))
            tasks.append(loop.create_task(run_worker()))
        case "stuck":
            return [job.id for job in workers[0].stuck_jobs]


def start_request(request):
    tasks.append(loop.create_task(execute_request(request)))
    tasks[-1].add_done_callback(
        lambda task: driver_common.emit_response(request, task.result)
    )


def process_requests():
    for request in driver_common.read_requests():
        loop.call_soon_threadsafe(start_request, request)
    os._exit(0)


threading.Thread(target=process_requests).start()
loop.run_forever()
