// The Node.js driver for the scenarios, as specified in tests/scenarios/README.md.

import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, FatalError, Queue, ServerError, Worker } from "troupe-client";

const ERROR_KINDS = {
  ServerError: "server",
  OutcomeUnknown: "unknown",
  ConnectionFailed: "connection",
  CallCancelled: "cancelled",
  TypeError: "usage",
  RangeError: "usage",
};
const client = new Client(process.argv[2]);
const targets = new Map();
let worker;

const writeOutput = (fields) => console.log(JSON.stringify(fields));
const exit = () => process.stdout.write("", () => process.exit(0));

function fromJson(_, value) {
  if (value?.bin !== undefined) return Buffer.from(value.bin, "hex");
  if (value?.int) return BigInt(value.int);
  if (value?.float) return value.float === "inf" ? Infinity : -Infinity;
  return value;
}

function toJson(value) {
  if (Buffer.isBuffer(value)) return { bin: value.toString("hex") };
  if (Array.isArray(value)) return value.map(toJson);
  if (value instanceof Map) return { map: toJson([...value]) };
  if (value instanceof ServerError) return { error: [value.code, value.detail] };
  if (typeof value === "bigint") return { int: String(value) };
  if (value === Infinity || value === -Infinity) return { float: value > 0 ? "inf" : "-inf" };
  return value ?? null;
}

function blockEventLoop(ms) {
  for (const end = performance.now() + ms; performance.now() < end;);
  return "spun";
}

function makeCircularObject() {
  const object = {};
  object.self = object;
  return object;
}

async function handleJob(job) {
  writeOutput({ event: "started", job: job.id, attempt: job.attempt });
  const [, action, argument] = job.text.match(/^(\S*) (.*)$/s);
  if (action === "throw" || (action === "flaky" && job.attempt === 1)) throw new Error(argument);
  if (action === "fatal") throw new FatalError(argument);
  if (action === "sleep") return sleep(Number(argument), "slept", { signal: job.signal });
  if (action === "spin") return blockEventLoop(Number(argument));
  if (action === "unserialisable") return makeCircularObject();
  if (action === "crash") {
    if (Number(argument)) await sleep(Number(argument));
    process.kill(process.pid, "SIGKILL");
  }
  if (action !== "hold" && action !== "ignore") return argument;
  if (action === "hold") {
    job.progress("holding");
    job.signal.onabort = () => writeOutput({ event: "interrupted", job: job.id });
  }
  while (!existsSync(argument))
    await sleep(10, null, action === "hold" ? { signal: job.signal } : {});
  return "held";
}

async function emitMessages(subscription) {
  for await (const { channel, payload } of targets.get(subscription))
    writeOutput({ event: "message", subscription, channel, payload: payload.toString() });
}

const operations = {
  call({ command }, id) {
    targets.set(id, new AbortController());
    return client.send(command, { signal: targets.get(id).signal });
  },
  call_each: ({ command }) => client.callEach(...command),
  cancel: ({ target }) => targets.get(target).abort(),
  transaction: ({ commands }) => client.transaction(commands),
  async subscribe({ channel, pattern, shard_channel }, id) {
    const kind = pattern ? "psubscribe" : channel ? "subscribe" : "ssubscribe";
    targets.set(id, await client[kind](pattern ?? channel ?? shard_channel));
    emitMessages(id);
  },
  unsubscribe: ({ target }) => targets.get(target).close(),
  add: ({ queue, payload, job, max_lost: maxLost, ...options }) =>
    new Queue(client, queue).add(payload, { id: job, maxLost, ...options }),
  work({ queue, queues = queue, ...options }) {
    worker = new Worker(client, queues, handleJob, options);
    worker.run().then(exit);
  },
  stuck: () => worker.stuckJobs.map((job) => job.id),
};

createInterface(process.stdin)
  .on("close", exit)
  .on("line", async (line) => {
    const { id, op, ...fields } = JSON.parse(line, fromJson);
    try {
      writeOutput({ id, result: toJson(await operations[op](fields, id)) });
    } catch (error) {
      writeOutput({
        id,
        error: { kind: ERROR_KINDS[error.name], code: error.code, message: error.message },
      });
    }
  });
