import { once } from "node:events";
import { join } from "node:path";
import { getCACertificates } from "node:tls";
import { MessageChannel, Worker as WorkerThread, type MessagePort } from "node:worker_threads";
import { JobError, TroupeError } from "./errors";
import type { Lease } from "./lease";
import { encodeLeaseRecords } from "./lease-records";
import { DeliveryMode, type LeaseStates } from "./lease-states";
import { printError, quoteText } from "./logging";
import { Renewer, type BatchMessage, type LogMessage } from "./renewer";
import type { Router } from "./router";
import { SettlementBuffer } from "./settlement-buffer";

const NODE_UPDATE_INTERVAL_MS = 10_000;

type FailureListener = (error: Error) => void;

/** Has one listener per running worker. Terminated when the last worker stops. */
let sharedThread: { thread: WorkerThread; listeners: Set<FailureListener> } | undefined;

function acquireThread(listener: FailureListener): WorkerThread {
  if (!sharedThread) {
    // The thread must not inherit the program's flags, such as --import and --input-type.
    const thread = new WorkerThread(join(__dirname, "renewal-thread.js"), { execArgv: [] });
    const { listeners } = (sharedThread = { thread, listeners: new Set<FailureListener>() });
    thread.on("error", (error: Error) => {
      if (sharedThread?.thread === thread) sharedThread = undefined;
      for (const onFailure of listeners) onFailure(error);
    });
  }
  sharedThread.listeners.add(listener);
  return sharedThread.thread;
}

function releaseThread(listener: FailureListener) {
  if (!sharedThread?.listeners.delete(listener) || sharedThread.listeners.size) return;
  void sharedThread.thread.terminate();
  sharedThread = undefined;
}

/** A worker's proxy for its `Renewer`, which runs on another thread that handlers cannot block. */
export class RenewerProxy {
  readonly settlements = new SettlementBuffer();
  #port?: MessagePort;
  #nodesSentAt = -Infinity;
  #onThreadError?: FailureListener;
  readonly #failureListener: FailureListener = (error) => this.#onThreadError?.(error);

  constructor(private readonly router: Router) {}

  /** Resolves when leases can be renewed. `onFailure` is called if the thread fails after that. */
  async start(onFailure: FailureListener) {
    try {
      await this.#startRenewerOnThread();
      this.#onThreadError = onFailure;
    } catch (cause) {
      // TLS options with a function or a secureContext cannot be copied, or the file is missing.
      this.stop();
      const message =
        "leases are renewed on the event loop, which handlers must not block, because the renewal " +
        `thread cannot start: ${quoteText(String(cause))}`;
      process.nextTick(this.router.options.onError, new TroupeError(message, { cause }));
      new Renewer(this.#openChannel());
    }
  }

  stop() {
    this.#port?.close();
    releaseThread(this.#failureListener);
  }

  /** Call before any of the handlers starts. */
  addBatch(batch: Lease[], states: LeaseStates, requestedAt: number, receivedAt: number) {
    const records = encodeLeaseRecords(batch);
    let dueAt = Infinity;
    for (const { mode, leaseMs, startDeadline, timeoutAt } of batch)
      dueAt =
        mode === DeliveryMode.isolated
          ? 0
          : Math.min(dueAt, requestedAt + leaseMs / 3, startDeadline, timeoutAt);
    const message: BatchMessage = {
      records,
      states: states.memory,
      requestedAt,
      receivedAt,
      dueAt,
    };
    if (receivedAt - this.#nodesSentAt > NODE_UPDATE_INTERVAL_MS) {
      this.#nodesSentAt = receivedAt;
      message.nodes = [...this.router.topology.nodesByShard.values()].flat();
    }
    this.#port!.postMessage(message);
  }

  #startRenewerOnThread() {
    return new Promise<unknown>((resolve, reject) => {
      this.#onThreadError = reject;
      const settings = this.#openChannel();
      const { address } = settings;
      // Each thread has its own default certificate authorities.
      const tls = address.tls && { ...address.tls, ca: address.tls.ca ?? getCACertificates() };
      const message = { ...settings, address: { ...address, tls } };
      acquireThread(this.#failureListener).postMessage(message, [settings.port]);
      once(this.#port!, "message").then(resolve, reject);
    });
  }

  #openChannel() {
    const { address, options } = this.router;
    const { port1, port2 } = new MessageChannel();
    this.#port = port1.on("message", ({ text, job }: LogMessage) => {
      if (text) options.onError(job ? new JobError(job, text) : new TroupeError(text));
    });
    return {
      port: port2,
      address,
      callTimeout: options.callTimeout,
      settlements: this.settlements.memory,
      logsToStderr: options.onError === printError,
    };
  }
}
