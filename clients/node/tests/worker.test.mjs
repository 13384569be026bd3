import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, JobError, Queue } from "troupe-client";
import { blockEventLoop, startInterceptingProxy, startWorker, waitUntil } from "./support.mjs";

const client = new Client();
const createQueue = (t, defaults) => new Queue(client, t.name, defaults);
const findLog = (logs, pattern) => logs.find(({ message }) => pattern.test(message));

/** Runs `source` in a child process and blocks. It can use `client`, `Queue` and `Worker`. */
function runProgram(source) {
  const header = `import { Client, Queue, Worker } from "troupe-client"; const client = new Client();`;
  const options = { cwd: import.meta.dirname, encoding: "utf8", timeout: 60_000 };
  return spawnSync(process.execPath, ["--input-type=module", "--eval", header + source], options);
}

test("a failure reaches onError as a JobError on one line", async (t) => {
  const queue = createQueue(t, { attempts: 1 });
  const thrown = new Error("first\nsecond\u001b[2J\u009b\u2028");
  const { logs } = startWorker(t, client, queue, () => Promise.reject(thrown));
  await queue.wait(await queue.add("x", { id: "a\rb" }));
  const [log] = logs;
  assert(log instanceof JobError);
  assert.deepEqual([logs.length, log.queue, log.id, log.cause], [1, queue.name, "a\rb", thrown]);
  assert.match(log.message, /^job "a\\rb" .* failed at attempt 1: .*second.*worker.test.mjs/);
  assert.match(log.message, /^[ -~]*$/);
});

test("a thrown value that cannot be formatted fails its attempt", async (t) => {
  const queue = createQueue(t, { attempts: 1 });
  const thrown = Object.defineProperty(new Error(), "stack", { get: assert.fail });
  startWorker(t, client, queue, () => Promise.reject(thrown));
  assert.equal((await queue.wait(await queue.add("x"))).state, "dead");
});

test("every result that cannot be sent is reported as lost, and its job is done", async (t) => {
  const queue = createQueue(t);
  const results = [1n, () => {}, Symbol(), { toJSON: assert.fail }, Buffer.alloc((512 << 20) + 1)];
  const { logs } = startWorker(t, client, queue, (job) => results[job.json()]);
  for (const id of await queue.addMany(results.keys())) {
    const { state, attempts, result, errors } = await queue.wait(id);
    assert.deepEqual([state, attempts, result], ["done", 1, null]);
    assert.match(errors.join(), /the result is lost/);
  }
  assert.equal(logs.length, results.length);
});

test("a rejected result is acknowledged with NORESULT", async (t) => {
  const queue = createQueue(t);
  const url = await startInterceptingProxy(
    t,
    (_, args) => args[3] === "RESULT" && { error: ["ERR", "rejected"] },
  );
  const { logs } = startWorker(t, new Client(url), queue, () => "result");
  const { state, attempts, errors } = await queue.wait(await queue.add("x"));
  assert.deepEqual([state, attempts], ["done", 1]);
  assert.match(errors.join(), /ERR rejected/);
  assert(findLog(logs, /result is lost.*ERR rejected/));
});

test("on a full disk a worker retries its calls and keeps its lease", async (t) => {
  const queue = createQueue(t, { lease: 1500 });
  const rejectionCounts = { "JOB.TAKE": 2, "JOB.ACK": 5 };
  const intercept = (command) =>
    rejectionCounts[command]-- > 0 && { error: ["MISCONF", "disk full"] };
  const handler = t.mock.fn(() => "result");
  startWorker(t, new Client(await startInterceptingProxy(t, intercept)), queue, handler);
  const { result, fields } = await queue.wait(await queue.add("x"));
  assert.deepEqual(
    [String(result), fields.get("lost"), handler.mock.callCount()],
    ["result", 0, 1],
  );
});

test("a handler that never yields observes its cancellation and its timeout", async (t) => {
  const queue = createQueue(t, { attempts: 1, lease: 1500 });
  const reasons = [];
  startWorker(t, client, queue, (job) => {
    if (job.text === "cancel")
      runProgram(`await new Queue(client, "${queue.name}").cancel("${job.id}");`);
    while (!job.signal.aborted) blockEventLoop(5);
    reasons.push(job.signal.reason.reason);
    job.signal.throwIfAborted();
  });
  assert.equal((await queue.wait(await queue.add("cancel"))).state, "cancelled");
  assert.equal((await queue.wait(await queue.add("x", { timeout: 200 }))).state, "dead");
  await waitUntil(() => reasons.length === 2);
  assert.deepEqual(reasons, ["cancelled", "timeout"]);
});

test("a blocked event loop delays neither acknowledgements nor releases", async (t) => {
  const queue = createQueue(t);
  await queue.addMany([...Array(300).fill("quick"), "block", ...Array(50).fill("quick")]);
  const { promise: observerResult, resolve } = Promise.withResolvers();
  const observerSource = `
    for (let stats; stats?.done !== 300 || stats.ready !== 50;)
      stats = await new Queue(client, "${queue.name}").stats();`;
  startWorker(
    t,
    client,
    queue,
    (job) => job.text === "block" && resolve(runProgram(observerSource)),
  );
  assert.equal((await observerResult).status, 0);
  await waitUntil(async () => (await queue.stats()).done === 351);
});

test("a handler is logged while it blocks the event loop past its timeout", async (t) => {
  const queue = createQueue(t);
  await queue.add("x", { id: "blocker", timeout: 100, attempts: 1 });
  const { stderr } = runProgram(`
    await new Worker(client, "${queue.name}", () => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3500);
      process.kill(process.pid, "SIGKILL");
    }).run();`);
  assert.match(stderr, /^troupe: job "blocker" .* is stuck .* the event loop is blocked\n$/);
});

test("a stuck unique job fails at shutdown, and its end is logged", async (t) => {
  const queue = createQueue(t, { timeout: 100, attempts: 1, unique: "key" });
  const { promise: handlerResult, resolve: finishHandler } = Promise.withResolvers();
  const { worker, runPromise, logs } = startWorker(t, client, queue, () => handlerResult, {
    grace: Infinity,
  });
  const id = await queue.add("x");
  await waitUntil(() => worker.stuckJobs[0]?.id === id);
  worker.stop();
  await runPromise;
  const { state, errors } = await queue.get(id);
  assert.equal(state, "dead");
  assert.match(errors.join(), /TIMEOUT/);
  finishHandler();
  await waitUntil(() => findLog(logs, /has ended after \d+ ms/));
  assert.deepEqual(worker.stuckJobs, []);
});

test("a handler that ignores its cancellation is logged and keeps its slot", async (t) => {
  const queue = createQueue(t, { lease: 1500 });
  const { promise: handlerResult, resolve: finishHandler } = Promise.withResolvers();
  const handler = t.mock.fn(() => handlerResult);
  const { worker, logs } = startWorker(t, client, queue, handler);
  const [first, second] = await queue.addMany(["a", "b"]);
  await waitUntil(() => handler.mock.callCount());
  await queue.cancel(first);
  await waitUntil(() => findLog(logs, /ignores job.signal \(cancelled\)/));
  assert.deepEqual([(await queue.get(second)).state, worker.stuckJobs], ["ready", []]);
  finishHandler();
  assert.equal((await queue.wait(second)).state, "done");
});

test("the renewal thread keeps running for other workers when one worker stops", async (t) => {
  const queue = createQueue(t, { lease: 1500 });
  const first = startWorker(t, client, { name: "idle" }, () => {});
  startWorker(t, client, queue, () => blockEventLoop(2500));
  await sleep(0);
  first.worker.stop();
  await first.runPromise;
  assert.equal((await queue.wait(await queue.add("x"))).fields.get("lost"), 0);
});

test("without renewal-thread.js a worker logs it and renews on the event loop", async (t) => {
  const directory = mkdtempSync(join(tmpdir(), "troupe-bundle-"));
  t.after(() => rmSync(directory, { recursive: true }));
  const filter = (path) => !path.includes("renewal-thread");
  cpSync(join(import.meta.dirname, "../dist"), directory, { recursive: true, filter });
  symlinkSync(join(import.meta.dirname, "../../../node_modules"), join(directory, "node_modules"));
  const bundle = createRequire(import.meta.url)(directory);
  const queue = createQueue(t, { lease: 1500 });
  const logs = [];
  const bundledClient = new bundle.Client(undefined, { onError: (error) => logs.push(error) });
  const worker = new bundle.Worker(bundledClient, queue.name, () => sleep(2500));
  const runPromise = worker.run();
  t.after(() => (worker.stop(), runPromise));
  assert.equal((await queue.wait(await queue.add("x"))).fields.get("lost"), 0);
  assert(findLog(logs, /renewal thread cannot start.*renewal-thread.js/));
});
