// Every public function rejects an invalid argument or option by name, and sends nothing.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, Queue, RetryLater, Worker } from "troupe-client";
import { startWorker } from "./support.mjs";

const url = process.env.TROUPE_URL;
const client = new Client();
const queue = new Queue(client, "q");
const handler = () => {};
const createWorker = (options) => new Worker(client, "q", handler, options);

const isUsageError = (expected) => (error) => {
  assert(error instanceof TypeError || error instanceof RangeError, error);
  assert.match(error.message, expected);
  assert.doesNotMatch(error.message, /secret/);
  return true;
};

const THROWING_CALLS = [
  [() => new Client({ url }), /Client: url must be a string, not an Object/],
  [() => new Client(url, "secret"), /Client: options must be an object, not a string/],
  [() => new Client(url, { timeout: 5 }), /unknown option "timeout".*callTimeout/],
  [() => new Client(url, { callTimeout: -1 }), /callTimeout must be .*, not -1/],
  [() => new Client(url, { callTimeout: "5" }), /callTimeout must be .*, not "5"/],
  [() => new Client(url, { connectTimeout: 0 }), /connectTimeout must be/],
  [() => new Client(url, { tls: true }), /tls must be an object, not true/],
  [() => new Client(url, { onError: console }), /onError must be a function/],
  [() => new Client(url, {}, {}), /Client\(url, options\): unexpected argument 3/],
  [() => new Client(`${url}?call_timeout=5`), /unknown URL parameter "call_timeout"/],
  [() => new Client(`${url}?call-timeout=5s`), /call-timeout must be an integer/],
  [() => new Client(`${url}?shard=`), /shard has no value/],
  [() => new Client(`${url}?db=1&db=2`), /db is repeated/],
  [() => new Client(`${url}/1?db=2`), /different databases/],
  [() => new Client("troupe://:1?secret@127.0.0.1"), /%3F/],
  [() => new Queue("q"), /Queue: client must be a Client, not "q"/],
  [() => new Queue(client), /Queue: name must be a string, not undefined/],
  [() => new Queue(client, "q", { atempts: 1 }), /Queue: unknown option "atempts"/],
  [() => new Queue(client, "q", {}, {}), /unexpected argument 4/],
  [() => createWorker({ concurency: 50 }), /Worker: unknown option "concurency".*concurrency/],
  [() => createWorker({ "a\nb": 1 }), /unknown option "a\\nb"/],
  [() => createWorker(50), /Worker: options must be an object, not a number/],
  [() => createWorker({ concurrency: "50" }), /concurrency must be an integer .*, not "50"/],
  [() => createWorker({ prefetch: -1 }), /prefetch must be an integer of at least 0, not -1/],
  [() => createWorker({ grace: NaN }), /grace must be .*, not NaN/],
  [() => createWorker({ handleSignals: "no" }), /handleSignals must be a boolean/],
  [() => new Worker("q", handler), /Worker: client must be a Client/],
  [() => new Worker(client, queue, handler), /queues must be .*, not a Queue/],
  [() => new Worker(client, [], handler), /queues must be .*, not \[\]/],
  [() => new Worker(client, "a", "b", handler), /handler must be a function, not "b"/],
  [() => new Worker(client, "q", handler, {}, {}), /unexpected argument 5/],
  [() => createWorker().stop(5000), /Worker.stop\(\): unexpected argument 1/],
  [() => new RetryLater("5"), /delay must be .*, not "5"/],
  [() => new RetryLater(5, { cause: 1 }), /message must be a string/],
];

const REJECTING_CALLS = [
  [() => client.call(["SET", "a", 1]), /call: command must be a string/],
  [() => client.callEach(["DBSIZE"]), /callEach: command must be a string/],
  [() => client.send("SET", "a", 1), /a command must be an array .*, not "SET"/],
  [() => client.send(["SET", "a", 1], { txt: true }), /send: unknown option "txt"/],
  [() => client.send(["SET", "a", 1], null), /options must be an object, not null/],
  [() => client.send(["SET", "a", 1], AbortSignal.abort()), /not an AbortSignal/],
  [() => client.send(["SET", "a", 1], { signal: new AbortController() }), /signal must be/],
  [() => client.transaction(), /commands must be an array/],
  [() => client.transaction([["SET", "a", 1]], [["INCR", "a"]]), /options must be an object/],
  [() => client.transaction([["SET", "a", 1]], { watch: "a" }), /unknown option "watch"/],
  [() => client.watch("a", "b", handler), /watch: callback must be a function, not "b"/],
  [() => client.watch([], handler), /watch: keys must be/],
  [() => client.subscribe("a", "b"), /subscribe: .* not "b"; pass several channels as one array/],
  [() => client.psubscribe("a*", "b*", "c*"), /psubscribe: .* not "b\*"; pass several patterns/],
  [() => client.ssubscribe("a", "b"), /ssubscribe: .* not "b"/],
  [() => client.subscribe("a", handler), /options must be an object, not a function/],
  [() => client.subscribe("a", undefined, "b"), /unexpected argument 3/],
  [() => client.subscribe(["a", 1]), /channels must be .*, not \["a", 1\]/],
  [() => client.subscribe("a", { backlg: 1 }), /unknown option "backlg"/],
  [() => client.subscribe("a", { backlog: 0 }), /backlog must be .*, not 0/],
  [() => client.close(true), /close\(\): unexpected argument 1/],
  [() => createWorker().run({ concurrency: 2 }), /Worker.run\(\): unexpected argument 1/],
  [() => queue.add(), /the payload is undefined/],
  [() => queue.add(1n), /the payload cannot be written as JSON/],
  [() => queue.add("a", "b"), /Queue.add: options must be an object/],
  [() => queue.add("name", {}, { delay: 5 }), /unexpected argument 3/],
  [() => queue.add("x", { max_lost: 1 }), /unknown option "max_lost".*maxLost/],
  [() => queue.add("x", { delay: "5s" }), /delay must be .*, not "5s"/],
  [() => queue.add("x", { delay: new Date() }), /delay must be .*, not a Date/],
  [() => queue.add("x", { at: new Date("never") }), /at must be a valid Date/],
  [() => queue.add("x", { attempts: 1.5 }), /attempts must be an integer/],
  [() => queue.add("x", { backoff: 1000 }), /backoff must be \[base, max\]/],
  [() => queue.add("x", { after: ["q", "@1"] }), /after must be an array of \[queue, id\]/],
  [() => queue.add("x", { unique: true }), /unique must be a string, not true/],
  [() => queue.add("x", { unique: "a", replace: "no" }), /replace must be a boolean/],
  [() => queue.add("x", { replace: true }), /Queue.add: replace requires unique/],
  [() => queue.add("x", { debounce: 0 }), /debounce requires unique/],
  [() => queue.add("x", { regardless: true, after: [] }), /regardless requires after/],
  [() => queue.add("x", { delay: 0, at: 0 }), /delay cannot be combined with at/],
  [() => queue.add("x", { unique: "a", replace: true, id: "b" }), /replace cannot .* with id/],
  [() => new Queue(client, "q", { replace: true }).add("x"), /replace requires unique/],
  [() => queue.addMany("abc"), /payloads must be .*, not "abc"/],
  [() => queue.addMany(Buffer.from("abc")), /payloads must be .*, not a Buffer/],
  [() => queue.get(), /Queue.get: id must be a string, not undefined/],
  [() => queue.cancel("@1", "@2"), /Queue.cancel\(id\): unexpected argument 2/],
  [() => queue.retry({ id: "@1" }), /Queue.retry: id must be/],
  [() => queue.wait("@1", 5000), /Queue.wait: options must be an object, not a number/],
  [() => queue.wait("@1", { timout: 5 }), /unknown option "timout"/],
  [() => queue.stats("FULL"), /Queue.stats\(\): unexpected argument 1/],
];

for (const [call, expected] of THROWING_CALLS)
  test(`${call} throws`, () => assert.throws(call, isUsageError(expected)));

for (const [call, expected] of REJECTING_CALLS)
  test(`${call} rejects`, () => assert.rejects(call(), isUsageError(expected)));

test("no invalid call has reached the server", async () => {
  assert.equal(await client.call("DBSIZE"), 0);
  assert.deepEqual(await client.call("PUBSUB", "CHANNELS"), []);
});

test("an undefined option is absent, and a null one unsets a queue's default", async () => {
  createWorker({ concurrency: undefined });
  const delayedQueue = new Queue(client, "delayed", { delay: 60_000 });
  const id = await delayedQueue.add("x", { id: 42, delay: null });
  assert.deepEqual([id, (await delayedQueue.get(42)).state], ["42", "ready"]);
});

test("an add can supply the option that a queue's default requires", async () => {
  const replacingQueue = new Queue(client, "replacing", { replace: true });
  const id = await replacingQueue.add("old", { unique: "key" });
  assert.equal(await replacingQueue.add("new", { unique: "key" }), id);
  assert.notEqual(await replacingQueue.add("other", { replace: false }), id);
});

test("a job's methods check their arguments", async (t) => {
  startWorker(t, client, queue, (job) => {
    assert.throws(() => job.progress(), isUsageError(/the progress value is undefined/));
    assert.throws(() => job.progress(0 / 0), isUsageError(/progress value .* NaN/));
    assert.throws(() => job.progress(1, 10), isUsageError(/unexpected argument 2/));
    assert.throws(() => job.progress("x".repeat(65_537)), isUsageError(/not 65537/));
    assert.throws(() => job.json(handler), isUsageError(/Job.json\(\): unexpected argument 1/));
  });
  const { state, errors } = await queue.wait(await queue.add("1", { attempts: 1 }));
  assert.deepEqual([state, errors], ["done", []]);
});
