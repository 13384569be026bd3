import asyncio

from troupe import aio


async def send(job: aio.Job) -> None:
    if job.attempt == 1:
        raise TimeoutError("the mail server is busy")  # The job is retried.
    print("welcome,", job.json()["name"])


async def main() -> None:
    async with aio.Client() as client:
        await aio.Queue(client, "mail").add({"name": "Ada"})
        await aio.Worker(client, "mail", send, concurrency=100).run()


asyncio.run(main())
