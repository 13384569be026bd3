// Compiled but not run: checks the installed package's type declarations in strict mode.

import { Client, Queue, Worker, type Job } from "troupe-client";

interface Mail {
  name: string;
}

await using client = new Client();
const queue = new Queue<Mail>(client, "mail");
const id: string = await queue.add({ name: "Ada" }, { backoff: [1, 2] });
const length: number = await client.call<number>("STRLEN", id);
new Worker(client, "mail", (job: Job<Mail>) => job.json().name.slice(length));
const worker = new Worker<Mail>(client, "mail", () => {}, { prefetch: 0, onError: console.warn });
worker.stuckJobs.map((job) => job.json().name);
for await (const message of await client.subscribe("news")) message.payload.toString();

// @ts-expect-error The payload is not a Mail.
await queue.add({ user: 1 });
// @ts-expect-error There is no such option.
await queue.add({ name: "Ada" }, { retries: 3 });
