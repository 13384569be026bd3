// tls-worker.mjs URL CA_FILE <ca|secureContext>: runs one job for longer than its lease, with that
// TLS option. A secureContext cannot be copied to the renewal thread, so that handler yields.

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createSecureContext } from "node:tls";
import { Client, Queue, Worker } from "troupe-client";

const [url, caFile, option] = process.argv.slice(2);
const ca = readFileSync(caFile);
const tls = option === "ca" ? { ca } : { secureContext: createSecureContext({ ca }) };
const client = new Client(url, { tls });

await new Queue(client, "q").add("x", { id: "job", lease: 1500 });
const worker = new Worker(client, "q", async () => {
  worker.stop();
  if (option === "ca") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2500);
  else await sleep(2500);
});
await worker.run();
