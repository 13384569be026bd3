import { writeSync } from "node:fs";
import type { MessagePort } from "node:worker_threads";
import type { Address, Node } from "./address";
import { Call, ignoreReply } from "./call";
import { getErrorCode } from "./errors";
import { decodeLeaseRecords, type LeaseRecord } from "./lease-records";
import {
  getMaxWaitMs,
  LeaseStates,
  DeliveryMode,
  LeasePhase,
  STUCK_THRESHOLD_MS,
  TICK_MS,
} from "./lease-states";
import { describeJob, formatLogLine, quoteText } from "./logging";
import {
  getEarliestTimeout,
  getRevocationReason,
  getTouchRevocationReason,
  type DeliveryBounds,
} from "./revocation";
import { Router } from "./router";
import { SettlementBuffer } from "./settlement-buffer";
import { decodeFrames } from "./wire";

/** Also bounds the delay until a worker detects a cancellation. */
const MAX_RENEWAL_INTERVAL_MS = 2000;
/** The main thread reports a stuck handler within this time, unless it is blocked. */
const STUCK_REPORT_DELAY_MS = 250;

export interface RenewerSettings {
  port: MessagePort;
  address: Address;
  callTimeout: number;
  settlements: SharedArrayBuffer;
  /** If true, the renewer writes to stderr itself, which works while the main thread is blocked. */
  logsToStderr: boolean;
}

/** The jobs of one JOB.TAKE reply. Times are `performance.now()` values, which threads share. */
export interface BatchMessage {
  /** From `encodeLeaseRecords`. */
  records: ArrayBuffer;
  states: SharedArrayBuffer;
  requestedAt: number;
  receivedAt: number;
  /** The earliest time at which a job of the batch needs a renewal, a release or a timeout. */
  dueAt: number;
  /** The nodes of the worker's topology. */
  nodes?: Node[];
}

/** The first message has no `text`, and signals that the renewer is ready. */
export interface LogMessage {
  text?: string;
  job?: { queue: string; id: string };
}

interface TrackedLease extends DeliveryBounds {
  readonly record: LeaseRecord;
  readonly states: LeaseStates;
  readonly index: number;
  readonly receivedAt: number;
  earliestExpiryAt: number;
  /** The time of the latest JOB.TAKE or JOB.TOUCH request, successful or not. */
  renewalSentAt: number;
  /** Undefined until the renewer observes the phase `running`. */
  timeoutAt?: number;
  isReleased?: boolean;
  isRenewing?: boolean;
  hasLoggedError?: boolean;
}

/** Renews one worker's leases on a dedicated connection, until its port is closed. */
export class Renewer {
  readonly #router: Router;
  readonly #settlements: SettlementBuffer;
  /** Decoded only when due, so jobs that are closed before then are never decoded. */
  readonly #batches = new Set<BatchMessage>();
  readonly #leases = new Set<TrackedLease>();
  #timer?: NodeJS.Timeout;

  constructor(private readonly settings: RenewerSettings) {
    const { port, address, callTimeout } = settings;
    const onError = (error: Error) => this.#logMessage({ text: `lease renewal: ${error.message}` });
    this.#router = new Router(address, { connectTimeout: Infinity, callTimeout, onError });
    this.#settlements = new SettlementBuffer(settings.settlements);
    port.on("message", (batch: BatchMessage) => this.#addBatch(batch));
    port.on("close", () => {
      clearTimeout(this.#timer);
      void this.#router.close(0);
    });
    port.postMessage({});
  }

  #addBatch(batch: BatchMessage) {
    const { address } = this.settings;
    if (batch.nodes) {
      this.#router.address = { ...address, nodes: [...batch.nodes, ...address.nodes] };
      // Connects before the first renewal is due.
      this.#router.send(new Call("PING", [], ignoreReply, false));
    }
    this.#batches.add(batch);
    this.#timer ??= setTimeout(() => this.#runTick(), TICK_MS);
  }

  #runTick() {
    const frames = this.#settlements.takeDelayedFrames();
    for (const [, , command, args] of frames ? [...decodeFrames(frames)] : [])
      this.#router.send(new Call(command as string, args as unknown[], ignoreReply, true));
    const now = performance.now();
    for (const batch of this.#batches)
      if (now >= batch.dueAt && this.#batches.delete(batch)) this.#trackOpenLeases(batch);
    for (const lease of this.#leases) this.#checkLease(lease, now);
    this.#timer = this.#leases.size || this.#batches.size ? this.#timer?.refresh() : undefined;
  }

  #trackOpenLeases({ records, states: memory, requestedAt, receivedAt }: BatchMessage) {
    const states = new LeaseStates(memory);
    let decodedRecords: LeaseRecord[] | undefined;
    for (let index = 0; index < states.jobCount; index++) {
      if (states.getPhase(index) === LeasePhase.closed) continue;
      decodedRecords ??= decodeLeaseRecords(records);
      const record = decodedRecords[index]!;
      this.#leases.add({
        record,
        states,
        index,
        receivedAt,
        renewalSentAt: requestedAt,
        earliestTimeoutAt: getEarliestTimeout(requestedAt, record.timeoutMs),
        earliestExpiryAt: requestedAt + record.leaseMs,
      });
    }
  }

  #checkLease(lease: TrackedLease, now: number) {
    const { states, index, receivedAt } = lease;
    const { key, leaseMs, timeoutMs, mode } = lease.record;
    const isOverdue = now - receivedAt > getMaxWaitMs(mode, leaseMs, timeoutMs) + TICK_MS;
    if (isOverdue && states.changePhase(index, LeasePhase.waiting, LeasePhase.settling)) {
      lease.isReleased = true;
      this.#router.send(new Call("JOB.RELEASE", key, ignoreReply, true));
    }
    const phase = states.getPhase(index);
    if (phase === LeasePhase.closed) return void this.#leases.delete(lease);
    if (phase === LeasePhase.running && timeoutMs)
      lease.timeoutAt ??= (mode === DeliveryMode.isolated ? now : receivedAt) + timeoutMs + 1;
    const { timeoutAt = Infinity, renewalSentAt } = lease;
    const isStuck = now > timeoutAt + STUCK_THRESHOLD_MS + STUCK_REPORT_DELAY_MS;
    if (isStuck && states.changePhase(index, LeasePhase.running, LeasePhase.stuck)) {
      const runMs = Math.round(now - timeoutAt + timeoutMs);
      this.#logJob(
        lease,
        `is stuck after ${runMs} ms (TIMEOUT ${timeoutMs} ms): the event loop is blocked`,
      );
    }
    // The server applies a TIMEOUT at the first JOB.TOUCH after it.
    const hasJustTimedOut = renewalSentAt < timeoutAt && timeoutAt <= now;
    const intervalMs = Math.min(leaseMs / 3, MAX_RENEWAL_INTERVAL_MS);
    const isDue = hasJustTimedOut || now - renewalSentAt >= intervalMs;
    if (isDue && !lease.isRenewing && !states.getInterruption(index)) this.#renewLease(lease, now);
  }

  #renewLease(lease: TrackedLease, now: number) {
    const onReply = (error: Error | null) => {
      lease.isRenewing = false;
      if (!error) lease.earliestExpiryAt = now + lease.record.leaseMs;
      const reason = lease.isReleased
        ? getRevocationReason(error)
        : getTouchRevocationReason(error, lease, performance.now());
      if (reason === "timeout" && lease.timeoutAt) lease.timeoutAt = Math.min(lease.timeoutAt, now);
      if (reason) return lease.states.setInterruption(lease.index, reason);
      if (!getErrorCode(error) || lease.hasLoggedError) return;
      lease.hasLoggedError = true;
      this.#logJob(lease, `cannot renew its lease: ${quoteText(error!.message)}`);
    };
    lease.isRenewing = true;
    lease.renewalSentAt = now;
    this.#router.send(new Call("JOB.TOUCH", lease.record.key, onReply, true));
  }

  #logJob({ record }: TrackedLease, text: string) {
    const [queue, id] = record.key;
    this.#logMessage({ text, job: { queue: queue.toString(), id: id.toString() } });
  }

  #logMessage(message: LogMessage) {
    const { text, job } = message;
    if (!this.settings.logsToStderr) return this.settings.port.postMessage(message);
    try {
      writeSync(2, `${formatLogLine(job ? `${describeJob(job.queue, job.id)} ${text}` : text!)}\n`);
    } catch {
      this.settings.port.postMessage(message); // For example, stderr is a full pipe.
    }
  }
}
