import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "troupe-client";
import { UploadProgress } from "../dist/upload-progress.js";
import { blockEventLoop, startInterceptingProxy, startThrottlingProxy } from "./support.mjs";

const callTimeout = 1000;
const makeDropFilter = (droppedCommand) => (command) => command === droppedCommand && "drop";

test("the call timeout comes from the option, then the URL, and defaults to 30 seconds", () => {
  const getTimeout = (query, options) =>
    new Client(process.env.TROUPE_URL + query, options).router.options.callTimeout;
  assert.equal(getTimeout(""), 30_000);
  assert.equal(getTimeout("?call-timeout=7"), 7);
  assert.equal(getTimeout("?call-timeout=0"), Infinity);
  assert.equal(getTimeout("?call-timeout=7", { callTimeout: 0 }), Infinity);
});

test("a call times out while later calls succeed, and a blocking call is resent", async (t) => {
  const url = await startInterceptingProxy(t, makeDropFilter("INCR"));
  await using client = new Client(url, { callTimeout });
  const blockingCall = client.call("XREAD", "BLOCK", 0, "STREAMS", "stream", 0);
  let error;
  client.call("INCR", "n").catch((thrown) => (error = thrown));
  while (!error) assert.equal(await sleep(20).then(() => client.call("PING")), "PONG");
  assert.equal(error.name, "OutcomeUnknown");
  assert.match(error.message, /INCR.*call timeout of 1000 ms/);
  await client.call("XADD", "stream", "*", "field", "value");
  assert.deepEqual([...(await blockingCall).keys()], ["stream"]);
});

test("a blocked event loop is not a timeout", async () => {
  await using client = new Client(undefined, { callTimeout });
  await client.call("PING");
  const reply = client.call("BLPOP", "absent", 0.3);
  await sleep(250);
  blockEventLoop(2 * callTimeout);
  assert.equal(await reply, null);
});

test("a slow upload gets extra ticks to drain the socket buffers, unlike a stalled one", () => {
  const countExtraTicks = (hasBacklog) => {
    const upload = new UploadProgress();
    for (let tick = 1; tick <= 32; tick++) upload.addSample(tick << 20, true);
    let tickCount = 0;
    while (upload.addSample(32 << 20, hasBacklog) < Infinity) tickCount++;
    return tickCount;
  };
  assert.deepEqual([countExtraTicks(false), countExtraTicks(true)], [16, 0]);
});

test("a slow upload or download is not a timeout", async (t) => {
  await using client = new Client(await startThrottlingProxy(t, 4), { callTimeout: 2000 });
  const value = Buffer.alloc(48 << 20, "x"); // At least 3 seconds in each direction.
  const [, length] = await Promise.all([
    client.call("SET", "large", value),
    client.call("STRLEN", "large"),
  ]);
  assert.equal(length, value.length);
  assert(value.equals(await client.call("GET", "large")));
});

test("a long-running command does not time out while the server answers PING", async (t) => {
  const url = await startInterceptingProxy(t, makeDropFilter("SAVE"));
  const client = new Client(url, { callTimeout });
  const outcome = await Promise.race([client.call("SAVE"), sleep(2.5 * callTimeout, "pending")]);
  assert.equal(outcome, "pending");
  await client.router.close(0);
});
