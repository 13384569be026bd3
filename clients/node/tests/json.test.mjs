// A payload, result or progress value is never silently replaced with `null` or `{}`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { Client, Queue } from "troupe-client";
import { startWorker } from "./support.mjs";

const client = new Client();

const LOSSY_VALUES = [
  [new Set([1]), /a Set/],
  [new Map([["a", 1]]), /a Map/],
  [Object.assign(new Map([["a", 1]]), { label: "x" }), /a Map/],
  [runInNewContext("new Set([1])"), /a Set/],
  [new WeakMap(), /a WeakMap/],
  [/a/, /a RegExp/],
  [Object.assign(new Error("x"), { code: 1 }), /an Error/],
  [new URLSearchParams("a=1"), /URLSearchParams/],
  [new Blob(["x"]), /a Blob/],
  [[1].values(), /an Iterator/],
  [[Promise.resolve(1)], /a Promise/],
  [[new ArrayBuffer(1)], /an ArrayBuffer/],
  [NaN, /number NaN/],
  [Object(NaN), /number NaN/],
  [Infinity, /number Infinity/],
  [Float64Array.of(-Infinity), /number -Infinity/],
  [new Date("never"), /invalid Date/],
  [[() => {}], /a function/],
  [[Symbol()], /a symbol/],
  [{ toJSON: () => ({ items: new Set([1]) }) }, /a Set/],
].flatMap(([value, expected]) => [
  [value, expected],
  [{ outer: [1, { value }] }, expected],
]);

test("add rejects a value that JSON cannot represent, and names its type", async (t) => {
  const queue = new Queue(client, t.name);
  for (const [value, message] of LOSSY_VALUES)
    await assert.rejects(queue.addMany(["x", value]), { name: "TypeError", message });
  await assert.rejects(queue.add(new Set()), { name: "TypeError", message: /payload.*a Set/ });
  assert.equal(await client.call("EXISTS", queue.name), 0);
});

test("a result that JSON cannot represent is reported as lost", async (t) => {
  const queue = new Queue(client, t.name);
  const { logs } = startWorker(t, client, queue, (job) => LOSSY_VALUES[job.json()][0]);
  for (const [index, id] of (await queue.addMany(LOSSY_VALUES.keys())).entries()) {
    const { state, attempts, result, errors } = await queue.wait(id);
    assert.deepEqual([state, attempts, result], ["done", 1, null]);
    assert.match(errors.join(), LOSSY_VALUES[index][1]);
  }
  assert.equal(logs.length, LOSSY_VALUES.length);
});

test("the conventions of JSON.stringify are preserved", async (t) => {
  class Point {
    x = 1;
  }
  class TagSet extends Set {
    toJSON = () => [...this];
  }
  const payload = {
    absent: undefined,
    method() {},
    empty: [null, undefined, {}, [], Object.create(null), runInNewContext("({})")],
    objects: [new Date(0), new URL("troupe://localhost"), new Point(), new TagSet([1])],
    bytes: [Buffer.of(1), Uint8Array.of(1)],
    boxed: [Object(1), Object(""), Object(false)],
    converted: { hidden: NaN, toJSON: (key) => (key === "converted" ? key : NaN) },
  };
  const queue = new Queue(client, t.name);
  const job = await queue.get(await queue.add(payload));
  assert.equal(String(job.payload), JSON.stringify(payload));
});
