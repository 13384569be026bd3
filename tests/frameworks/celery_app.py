"""The Celery application under test. `celery_app.py PORT` runs its worker."""

import sys

from celery import Celery


def square(number, should_block=False):
    if should_block:
        print("busy", flush=True)
        sys.stdin.read()  # Blocks until the test closes stdin.
    return number**2


def create_app(port):
    url = f"redis://127.0.0.1:{port}"
    app = Celery(broker=f"{url}/0", backend=f"{url}/1")
    app.conf.update(
        task_acks_late=True, worker_prefetch_multiplier=1, worker_redirect_stdouts=False
    )
    app.task(square, name="square")
    return app


if __name__ == "__main__":
    options = {"quiet": True, "without_mingle": True, "without_gossip": True}
    create_app(sys.argv[1]).Worker(pool="solo", concurrency=1, **options).start()
