// tests/scenarios/test_node_api.py runs this, with a temporary server in TROUPE_URL. The process
// exits only if idle clients and stopped workers hold no active handles.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { encode, ExtData } from "@msgpack/msgpack";
import { Client, FatalError, Queue, RetryLater, Worker } from "troupe-client";
import { Framer } from "../dist/framer.js";
import { PrefetchLimit } from "../dist/prefetch-limit.js";

assert(process.env.TROUPE_URL, "these tests need a temporary server in TROUPE_URL");
const client = new Client();

function startWorker(t, queue, handler) {
  const worker = new Worker(client, queue.name, handler);
  const runPromise = worker.run();
  t.after(() => (worker.stop(), runPromise));
}

test("frame boundaries are found at any chunk boundary", () => {
  const sizes = [0, 1, 2, 4, 8, 15, 16, 31, 32, 255, 256, 65536];
  const frames = [
    ...[null, true, 1, -1, 200, -100, 6e4, -3e4, 4e9, -2e9, 2 ** 50, -(2 ** 50), 0.5],
    ...sizes.flatMap((size) => [
      "x".repeat(size),
      Buffer.alloc(size, 0x91),
      new ExtData(1, Buffer.alloc(size)),
      Array(size).fill([]),
      Object.fromEntries(Array.from({ length: size }, (_, key) => [key, 1])),
    ]),
  ].map((value) => Buffer.from(encode(value)));
  frames.push(Buffer.from(encode(0.5, { forceFloat32: true })));

  const framer = new Framer();
  for (const frame of frames) {
    for (let offset = 0; offset < frame.length - 1; offset++)
      if (framer.pushChunk(frame.subarray(offset, offset + 1)))
        assert.fail(`0x${frame[0].toString(16)}`);
    assert(framer.pushChunk(frame.subarray(-1)).equals(frame));
  }
  const allFrames = Buffer.concat(frames);
  assert(framer.pushChunk(Buffer.concat([allFrames, Buffer.of(0x92, 1)])).equals(allFrames));
});

test("an invalid URL is rejected with a message that omits its password", () => {
  for (const [url, expectedMessage] of [
    ["http://:secret@localhost", /the URL must be/],
    ["troupe://:secret@localhost:port", /port is malformed/],
    ["troupe://:secret/x@localhost", /malformed|database/],
    ["troupe://:secret@a:1,b:port", /port/],
    ["troupe://:secret@a:1,,b:2", /empty entry/],
    ["troupe://:secret@a:1,b:2?direct=yes", /one node/],
    ["troupe://:secret@a:1?direct=1", /yes or no/],
    ["troupe://:secret@localhost/one", /database/],
    ["troupe://:secret@localhost?ca=file", /troupes:/],
    ["troupes://:secret@localhost?verify=no", /parameters/],
    ["troupes://:secret@localhost?ca=absent.pem", /absent.pem/],
    ["unix://relative/path", /unix:\/\/\/path/],
  ])
    assert.throws(
      () => new Client(url),
      ({ message }) => expectedMessage.test(message) && !message.includes("secret"),
    );
});

test("the error for an invalid argument names it, and nothing is sent", async () => {
  const queue = new Queue(client, "bad");
  await assert.rejects(client.call("SET", "bad", undefined), /argument 2 of SET is undefined/);
  await assert.rejects(client.call("multi"), /use transaction/);
  await assert.rejects(client.transaction(["INCR", "bad"]), /a command must be an array/);
  await assert.rejects(queue.add("x", { retries: 3 }), /retries/);
  await assert.rejects(queue.addMany(["x", undefined]), /JSON/);
  const signal = AbortSignal.abort();
  await assert.rejects(client.send(["INCR", "bad"], { signal }), { name: "CallCancelled" });
  assert.throws(() => new Worker(client, "bad", () => {}, { concurrency: 0 }), /concurrency/);
  assert.equal(await client.call("EXISTS", "bad"), 0);
});

test("the option text returns strings, and maps preserve their order", async () => {
  await client.call("HSET", "hash", "b", "é", 1, 2);
  const hash = await client.send(["HGETALL", "hash"], { text: true });
  assert.equal([...hash].join(" "), "b,é 1,2");
});

test("calls fail after the connect timeout if the server closes every connection", async (t) => {
  const closingServer = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  t.after(() => closingServer.close());
  await once(closingServer, "listening");
  const url = `troupe://127.0.0.1:${closingServer.address().port}`;
  const queue = new Queue(new Client(url, { connectTimeout: 50, onError() {} }), "q");
  await assert.rejects(queue.addMany(Array(5000).fill("x")), { name: "ConnectionFailed" });
});

test("every job option reaches the server", async () => {
  const queue = new Queue(client, "options", { group: "acme", priority: 1 });
  const at = new Date("2100-01-01");
  const parent = await queue.add(Buffer.of(255), { at, priority: 2, keep: 1e10 });
  const after = [["options", parent]];
  const child = await queue.add([1], { after, regardless: true, maxLost: 1, ttl: 6e4 });
  const first = await queue.add("old", { unique: "key", timeout: 0.1, delay: 5000 });
  assert.equal(await queue.add("new", { replace: true, unique: "key" }), first);
  assert.equal(await queue.add("newer", { debounce: 6e4, unique: "key" }), first);

  const { fields } = await queue.get(parent);
  const actualValues = ["group", "priority", "run-at"].map((name) => fields.get(name));
  assert.deepEqual(actualValues, [Buffer.from("acme"), 2, +at]);
  assert.equal((await queue.get(child)).state, "blocked");
  assert.equal(String((await queue.get(first)).payload), "newer");
  assert.equal(await queue.wait(first, { timeout: 0 }), null);
  assert.deepEqual([await queue.cancel(first), await queue.retry(first)], ["cancelled", "ready"]);
});

test("RetryLater sets the backoff", async (t) => {
  const queue = new Queue(client, "later");
  startWorker(t, queue, () => Promise.reject(new RetryLater(864e5)));
  const id = await queue.add("x");
  while (!(await queue.stats()).delayed) await sleep(10);
  const { fields } = await queue.get(id);
  assert.equal(Math.round((fields.get("run-at") - fields.get("added-at")) / 36e5), 24);
});

test("an error is stored with its cause, but not with its other properties", async (t) => {
  const queue = new Queue(client, "cause");
  const cause = Object.assign(new Error("inner"), { headers: "secret" });
  startWorker(t, queue, () => Promise.reject(new FatalError("outer", { cause })));
  const [error] = (await queue.wait(await queue.add("x"))).errors;
  assert.match(error, /outer.*Caused by Error: inner/s);
  assert.doesNotMatch(error, /secret/);
});

test("prefetch is bounded by job count, by bytes and by the size of a partial batch", () => {
  const getFinalLimit = (bytes, requestedCount) => {
    const prefetch = new PrefetchLimit();
    prefetch.recordBatch(Array(4).fill({ payload: Buffer.alloc(bytes) }), requestedCount);
    for (let job = 0; job < 5000; job++) prefetch.recordJobEnd(0);
    return prefetch.jobCount;
  };
  assert.deepEqual(
    [getFinalLimit(1, 4), getFinalLimit(1 << 20, 4), getFinalLimit(1, 100)],
    [2000, 15, 8],
  );
});

test("a worker throws if the server rejects its queue", async () => {
  await client.call("SET", "text", "x");
  await assert.rejects(new Worker(client, "text", () => {}).run(), { code: "WRONGTYPE" });
});

test("concurrent watch() calls on one client lose no update", async () => {
  const tryIncrement = async (watcher) =>
    watcher.transaction([["SET", "n", Number(await watcher.call("GET", "n")) + 1]]);
  const increment = async () => (await client.watch("n", tryIncrement)) ?? increment();
  await Promise.all(Array.from({ length: 8 }, increment));
  assert.equal(String(await client.call("GET", "n")), "8");
});

test("a subscription that exceeds its backlog ends with SubscriptionOverflow", async () => {
  const subscription = await client.subscribe("news", { backlog: 2 });
  for (let number = 0; await client.call("PUBLISH", "news", number);) number++;
  const payloads = [];
  const readMessages = async () => {
    for await (const { payload } of subscription) payloads.push(String(payload));
  };
  await assert.rejects(readMessages, { name: "SubscriptionOverflow" });
  assert.deepEqual(payloads, ["0", "1"]);
});

test("close() completes pending calls and cancels blocking calls", async () => {
  const closingClient = new Client();
  const pop = assert.rejects(closingClient.call("BLPOP", "list", 0), { name: "CallCancelled" });
  const adds = new Queue(closingClient, "closing").addMany(Array(100).fill("x"));
  await Promise.all([closingClient.close(), pop]);
  assert.equal(new Set(await adds).size, 100);
  await assert.rejects(closingClient.call("PING"), /closed/);
});
