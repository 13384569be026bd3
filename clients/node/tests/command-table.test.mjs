// The client derives the behaviour of each command from the server's COMMAND PROPERTIES.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "troupe-client";
import { startInterceptingProxy, waitUntil } from "./support.mjs";

const client = new Client();
await client.call("PING");
const { commands } = client.router;

function parseCall(line) {
  const [command, ...args] = line.split(" ");
  return { command, args };
}

test("only blocking and long-running commands may wait indefinitely", () => {
  for (const [line, expected] of [
    ["GET BLOCK", false],
    ["BLPOP a b 1.5", true],
    ["BLMOVE a b LEFT LEFT 0", true],
    ["BZMPOP 2 1 a MIN", true],
    ["BZPOPDUE a 3", true],
    ["XREAD COUNT 1 block 40 STREAMS a 0", true],
    ["JOB.TAKE BLOCK 0 QUEUES q", true],
    ["JOB.WAIT q @1 250", true],
    ["WAITAOF 1 0 0", true],
    ["SAVE", true],
    ["CLUSTER failover", true],
    ["CLUSTER STATUS", false],
    ["UNKNOWN", false],
  ])
    assert.equal(commands.mayWaitIndefinitely(parseCall(line)), expected, line);
});

test("the first key is found by index, count or keyword", () => {
  for (const [line, expected] of [
    ["GET a", "a"],
    ["WATCH a", "a"],
    ["SSUBSCRIBE a", "a"],
    ["SUNSUBSCRIBE a", "a"],
    ["XINFO stream a", "a"],
    ["EVAL script 1 a", "a"],
    ["EVAL script 0 a", undefined],
    ["XREAD COUNT 1 streams a 0", "a"],
    ["XREADGROUP GROUP STREAMS STREAMS STREAMS a >", "a"],
    ["JOB.TAKE COUNT 1 PREFETCH 2 BLOCK 0 QUEUES a b", "a"],
    ["PING a", undefined],
  ]) {
    const { command, args } = parseCall(line);
    assert.equal(commands.findFirstKey(command, args), expected, line);
  }
});

test("idempotence depends on the command and on its options, not on their values", () => {
  for (const [line, expected] of [
    ["GET a", true],
    ["INCR a", false],
    ["SUBSCRIBE a", true],
    ["JOB.ADD q ID", false],
    ["JOB.ADD q x GROUP ONCE", false],
    ["JOB.ADD q x BACKOFF 1 2 once producer 1", true],
    ["JOB.ADD q x AFTER q ID REGARDLESS", false],
    ["JOB.ADD q x AFTER q @1 REGARDLESS ID a", true],
  ])
    assert.equal(commands.isIdempotent(parseCall(line)), expected, line);
});

test("a server without COMMAND PROPERTIES is reported as too old", async (t) => {
  const intercept = (command) => command === "COMMAND" && { error: ["ERR", "unknown subcommand"] };
  await using oldClient = new Client(await startInterceptingProxy(t, intercept));
  await assert.rejects(oldClient.call("PING"), { name: "ConnectionFailed", message: /too old/ });
});

test("COMMAND PROPERTIES is pipelined after AUTH", async (t) => {
  const requests = [];
  const url = await startInterceptingProxy(t, (command) => requests.push(command) && "drop");
  const pipeliningClient = new Client(url.replace("//", "//:secret@"));
  const call = assert.rejects(pipeliningClient.call("PING"), { name: "ConnectionFailed" });
  await waitUntil(() => requests.length >= 2);
  assert.deepEqual(requests, ["AUTH", "COMMAND"]);
  await Promise.all([pipeliningClient.router.close(0), call]);
});

test("the properties are fetched after an AUTH that follows the handshake", async (t) => {
  await client.call("CONFIG", "SET", "requirepass", "secret");
  t.after(() => client.call("CONFIG", "SET", "requirepass", ""));
  await using lateClient = new Client(undefined, { callTimeout: 1000 });
  await assert.rejects(lateClient.call("GET", "a"), { code: "NOAUTH" });
  await lateClient.call("AUTH", "secret");
  assert.equal(await lateClient.call("BLPOP", "absent", 2), null);
});

test("a call is resent only if its reply says that it was not executed", async (t) => {
  const replies = [
    { error: ["LOADING", "any text"], result: { executed: false, cause: "LOADING" } },
    { error: ["LOADING", "Redis is loading the dataset in memory"], result: null },
  ];
  const url = await startInterceptingProxy(t, (command) => command === "INCR" && replies.shift());
  await using proxiedClient = new Client(url);
  await assert.rejects(proxiedClient.call("INCR", "n"), { code: "LOADING", message: /dataset/ });
  assert.equal(await proxiedClient.call("INCR", "n"), 1);
});
