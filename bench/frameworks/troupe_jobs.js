// troupe_jobs.js PORT JOBS: the workload of bullmq_jobs.js with Troupe's client.

const assert = require("node:assert/strict");
const { Client, Queue, Worker } = require("troupe-client");

const BATCH_SIZE = 1000;
const CONCURRENCY = 100;
const [port, jobCount] = process.argv.slice(2).map(Number);

async function main() {
  const client = new Client(`troupe://127.0.0.1:${port}`);
  const queue = new Queue(client, "bench");
  const completed = new Set();
  const handleJob = async (job) => {
    if (completed.add(job.json().user).size === jobCount) worker.stop();
  };
  const worker = new Worker(client, "bench", handleJob, { concurrency: CONCURRENCY });
  await client.call("PING");

  const start = performance.now();
  for (let addedCount = 0; addedCount < jobCount; addedCount += BATCH_SIZE) {
    const length = Math.min(BATCH_SIZE, jobCount - addedCount);
    await queue.addMany(Array.from({ length }, (_, i) => ({ user: addedCount + i })));
  }
  await worker.run();
  console.log((performance.now() - start) / 1000);

  const { ready, active, delayed, dead } = await queue.stats();
  assert.equal(ready + active + delayed + dead, 0);
}

main();
