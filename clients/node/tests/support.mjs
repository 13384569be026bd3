// tests/scenarios/test_node_api.py runs each test file, with a temporary server in TROUPE_URL.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { decodeMulti, encode } from "@msgpack/msgpack";
import { Worker } from "troupe-client";
import { Framer } from "../dist/framer.js";

assert(process.env.TROUPE_URL, "these tests need a temporary server in TROUPE_URL");

export async function waitUntil(condition) {
  while (!(await condition())) await sleep(10);
}

export function blockEventLoop(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** Runs a worker until the test ends. `logs` collects the arguments of `onError`. */
export function startWorker(t, client, queue, handler, options) {
  const logs = [];
  const onError = (error) => logs.push(error);
  const worker = new Worker(client, queue.name, handler, { onError, grace: 0, ...options });
  const runPromise = worker.run();
  t.after(() => (worker.stop(), runPromise));
  return { worker, runPromise, logs };
}

/** Listens on loopback until the test ends, and returns the URL. */
async function startListener(t, onConnection) {
  const { hostname, port } = new URL(process.env.TROUPE_URL);
  const sockets = [];
  const listener = createServer((client) => {
    const server = connect(Number(port), hostname);
    sockets.push(client, server);
    client.on("error", () => {}).on("close", () => server.destroy());
    server.on("error", () => {}).on("close", () => client.destroy());
    onConnection(client.setNoDelay(), server.setNoDelay());
  }).listen(0, "127.0.0.1");
  t.after(() => {
    listener.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(listener, "listening");
  return `troupe://127.0.0.1:${listener.address().port}`;
}

/** `intercept(command, args)` returns a reply `{ error, result }`, "drop", or false to forward. */
export function startInterceptingProxy(t, intercept) {
  return startListener(t, (client, server) => {
    const [requests, replies] = [new Framer(), new Framer()];
    server.on("data", (chunk) => client.write(replies.pushChunk(chunk) ?? ""));
    client.on("data", (chunk) => {
      for (const frame of decodeMulti(requests.pushChunk(chunk) ?? Buffer.of())) {
        const action = intercept(frame[2], frame[3]);
        if (!action) server.write(encode(frame));
        else if (action !== "drop")
          client.write(encode([1, frame[1], action.error, action.result ?? null]));
      }
    });
  });
}

/** Forwards one read of at most 64 KB every `delayMs`, in each direction. */
export function startThrottlingProxy(t, delayMs) {
  const relay = (source, sink) =>
    source.on("data", (chunk) => {
      sink.write(chunk);
      source.pause();
      setTimeout(() => source.resume(), delayMs);
    });
  return startListener(t, (client, server) => (relay(client, server), relay(server, client)));
}
