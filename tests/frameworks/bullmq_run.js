// bullmq_run.js PORT: adds and processes jobs, and prints "busy" whenever the server should be
// killed. Exits with 0 if every acknowledged job completes with the expected result.

const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const { Queue, Worker } = require("bullmq");
const Redis = require("ioredis");

const CRASH_COUNT = 2;
const JOBS_BETWEEN_CRASHES = 60;
const JOB_OPTIONS = [{}, { priority: 3 }, { delay: 200 }, { attempts: 2, backoff: 50 }];
const connection = { host: "127.0.0.1", port: Number(process.argv[2]), retryStrategy: () => 50 };

const queue = new Queue("squares", { connection: { ...connection, maxRetriesPerRequest: null } });
const acknowledged = new Map();
let serial = 0;
let disconnectCount = 0;

async function square(job) {
  await sleep(20);
  if (job.attemptsMade + 1 < job.opts.attempts) throw new Error("only the last attempt succeeds");
  return job.data.number ** 2;
}

async function addJobsUntil(condition) {
  while (!condition()) {
    const number = serial++;
    // An explicit job id makes the add idempotent if its reply is lost.
    const options = { ...JOB_OPTIONS[number % JOB_OPTIONS.length], jobId: `job-${number}` };
    const job = await queue.add("square", { number }, options);
    acknowledged.set(job.id, number ** 2);
    await sleep(5);
  }
}

async function addJobBatch() {
  const targetCount = acknowledged.size + JOBS_BETWEEN_CRASHES;
  await addJobsUntil(() => acknowledged.size >= targetCount);
}

async function main() {
  // A job that was active during the crash is redelivered once BullMQ marks it stalled.
  const stalledJobOptions = { lockDuration: 2000, stalledInterval: 500, maxStalledCount: 100 };
  const worker = new Worker("squares", square, {
    connection,
    concurrency: 10,
    ...stalledJobOptions,
  });
  for (const emitter of [queue, worker]) {
    emitter.on("error", (error) => console.error(error.message));
  }
  const monitor = new Redis(connection).on("error", () => {});
  monitor.on("ready", () => monitor.once("close", () => disconnectCount++));

  for (let crash = 1; crash <= CRASH_COUNT; crash++) {
    await addJobBatch();
    await monitor.ping();
    console.log("busy");
    await addJobsUntil(() => disconnectCount >= crash);
  }
  await addJobBatch();

  const unfinishedStates = ["waiting", "prioritized", "delayed", "active"];
  while ((await queue.getJobCountByTypes(...unfinishedStates)) > 0) await sleep(50);
  const completed = await queue.getCompleted();
  assert.deepEqual(new Map(completed.map((job) => [job.id, job.returnvalue])), acknowledged);
  process.exit(0);
}

main();
