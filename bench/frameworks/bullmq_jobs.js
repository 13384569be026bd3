// bullmq_jobs.js PORT JOBS: adds and processes the jobs, and prints the elapsed seconds.

const assert = require("node:assert/strict");
const { Queue, Worker } = require("bullmq");

const BATCH_SIZE = 1000;
const CONCURRENCY = 100;
const [port, jobCount] = process.argv.slice(2).map(Number);
const connection = { host: "127.0.0.1", port };

function exitWithError(error) {
  console.error(String(error));
  process.exit(1);
}

async function main() {
  const queue = new Queue("bench", { connection, defaultJobOptions: { removeOnComplete: true } });
  const worker = new Worker("bench", async () => {}, {
    connection,
    concurrency: CONCURRENCY,
    autorun: false,
  });
  queue.on("error", exitWithError);
  worker.on("error", exitWithError).on("failed", (_, error) => exitWithError(error));
  await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);

  const start = performance.now();
  for (let addedCount = 0; addedCount < jobCount; addedCount += BATCH_SIZE) {
    const length = Math.min(BATCH_SIZE, jobCount - addedCount);
    await queue.addBulk(
      Array.from({ length }, (_, i) => ({ name: "mail", data: { user: addedCount + i } })),
    );
  }
  const completed = new Set();
  await new Promise((resolve, reject) => {
    worker.on("completed", (job) => completed.add(job.data.user).size === jobCount && resolve());
    worker.run().catch(reject);
  });
  console.log((performance.now() - start) / 1000);

  assert.equal(await queue.getJobCountByTypes("waiting", "active", "failed"), 0);
  process.exit(0);
}

main().catch(exitWithError);
