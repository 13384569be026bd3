import { Client, Queue, Worker } from "troupe-client";

async function sendMail(job) {
  if (job.attempt === 1) throw new Error("the mail server is busy"); // The job is retried.
  console.log("welcome,", job.json().name);
}

const client = new Client();
await new Queue(client, "mail").add({ name: "Ada" });
await new Worker(client, "mail", sendMail, { concurrency: 100 }).run(); // Until Ctrl-C or SIGTERM.
