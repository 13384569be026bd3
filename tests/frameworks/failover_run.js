// failover_run.js ioredis|bullmq sentinel|cluster PORT...: writes until stdin closes. For each
// input line, prints "written" after WRITES_PER_REQUEST more acknowledged writes. Exits with 0 if
// no acknowledged write is lost.

const assert = require("node:assert/strict");
const { createInterface } = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");
const { Queue, Worker } = require("bullmq");
const Redis = require("ioredis");

const WRITES_PER_REQUEST = 20;
const [library, mode, ...ports] = process.argv.slice(2);
const nodes = ports.map((port) => ({ host: "127.0.0.1", port: Number(port) }));
const logError = (error) => console.error(`${library}: ${error.message}`);

function connect() {
  const unlimitedRetries = { maxRetriesPerRequest: null };
  const client =
    mode === "sentinel"
      ? new Redis({ sentinels: nodes, name: "main", ...unlimitedRetries })
      : new Redis.Cluster(nodes, {
          redisOptions: unlimitedRetries,
          // The retry limit of a command while its shard has no leader.
          maxRedirections: 600,
        });
  return client.on("error", logError);
}

function createIoredisDriver() {
  const client = connect();
  return {
    write: (number) => client.set(`ioredis-${number}`, number ** 2),
    read: (number) => client.get(`ioredis-${number}`),
  };
}

function createBullmqDriver() {
  const options = { connection: connect(), prefix: "{bull}" };
  // A job that was active during the crash is redelivered once BullMQ marks it stalled.
  const stalledJobOptions = { lockDuration: 2000, stalledInterval: 500, maxStalledCount: 100 };
  const square = async (job) => job.data.number ** 2;
  new Worker("squares", square, { ...options, ...stalledJobOptions, concurrency: 5 }).on(
    "error",
    logError,
  );
  const queue = new Queue("squares", options).on("error", logError);
  return {
    write: (number) => queue.add("square", { number }, { jobId: `job-${number}` }),
    async read(number) {
      const id = `job-${number}`;
      while (["waiting", "active"].includes(await queue.getJobState(id))) await sleep(50);
      return (await queue.getJob(id))?.returnvalue;
    },
  };
}

async function main() {
  const drivers = { ioredis: createIoredisDriver, bullmq: createBullmqDriver };
  const { write, read } = drivers[library]();
  let acknowledgedCount = 0;
  let targetCount;
  let isInputClosed = false;
  createInterface({ input: process.stdin })
    .on("line", () => (targetCount = acknowledgedCount + WRITES_PER_REQUEST))
    .on("close", () => (isInputClosed = true));
  while (!isInputClosed) {
    await write(acknowledgedCount);
    if (++acknowledgedCount === targetCount) console.log("written");
    await sleep(20);
  }
  for (let number = 0; number < acknowledgedCount; number++) {
    assert.equal(`${await read(number)}`, `${number ** 2}`, `${library} lost write ${number}`);
  }
  process.exit(0);
}

main();
