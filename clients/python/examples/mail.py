import troupe


def send(job: troupe.Job) -> None:
    if job.attempt == 1:
        raise TimeoutError("the mail server is busy")  # The job is retried.
    print("welcome,", job.json()["name"])


client = troupe.Client()
troupe.Queue(client, "mail").add({"name": "Ada"})
troupe.Worker(client, "mail", send, concurrency=8).run()  # Until Ctrl-C or SIGTERM.
