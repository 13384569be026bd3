import type { ServerLimits } from "./command-table";
import { JobInterrupted, type Interruption } from "./errors";
import type { Job } from "./job";
import { getMaxWaitMs, DeliveryMode, type LeaseStates, type LeasePhase } from "./lease-states";
import { encodeValue } from "./payload";
import { getEarliestTimeout, type DeliveryBounds } from "./revocation";
import { checkArgumentCount } from "./validation";

/** An element of a reply to JOB.TAKE. */
export type Delivery = [
  queue: Buffer,
  id: Buffer,
  token: unknown,
  attempt: number,
  payload: Buffer,
  leaseMs: number | bigint,
  timeoutMs: number | bigint,
  mode: number,
];

/** A lease that is revoked at most this long before `timeoutAt` counts as timed out. */
const TIMEOUT_MARGIN_MS = 100;

/** One delivery of a job and its worker-side state. Times are `performance.now()` values. */
export class Lease implements Job, DeliveryBounds {
  /** The queue, id and token: the first arguments of JOB.ACK, JOB.FAIL and JOB.TOUCH. */
  readonly key: [Buffer, Buffer, unknown];
  readonly attempt: number;
  readonly payload: Buffer;
  readonly leaseMs: number;
  /** 0 if the job has no TIMEOUT. */
  readonly timeoutMs: number;
  readonly mode: number;
  /** After this time the lease may expire, so the job starts only if a JOB.TOUCH confirms it. */
  confirmAfter: number;
  /** The time of the latest successful JOB.TAKE or JOB.TOUCH request of the main thread. */
  renewedAt: number;
  timeoutAt = Infinity;
  startedAt = 0;
  isSettled = false;
  isStuck = false;
  hasIgnoredInterrupt = false;
  /** The number of the main thread's JOB.TOUCH calls without a reply. */
  pendingTouchCount = 0;
  confirmation?: Promise<boolean>;
  unsentProgress?: Buffer;
  interruption?: Interruption;
  /** The time at which the worker processed `interruption`. */
  interruptedAt?: number;
  readonly #states: LeaseStates;
  readonly #index: number;
  #abortController?: AbortController; // Created on demand: it costs more than a short job.

  constructor(
    [queue, id, token, attempt, payload, leaseMs, timeoutMs, mode]: Delivery,
    states: LeaseStates,
    index: number,
    private readonly requestedAt: number,
    readonly receivedAt: number,
    readonly limits: ServerLimits,
  ) {
    this.key = [queue, id, token];
    this.attempt = attempt;
    this.payload = payload;
    this.leaseMs = Number(leaseMs);
    this.timeoutMs = Number(timeoutMs);
    this.mode = mode;
    this.#states = states;
    this.#index = index;
    this.renewedAt = requestedAt;
    // The lease began after `requestedAt`. Its second half is reserved for the first renewal.
    this.confirmAfter = requestedAt + this.leaseMs / 2;
    if (mode !== DeliveryMode.isolated) this.startTimeout(receivedAt);
  }

  get queue() {
    return this.key[0].toString();
  }

  get id() {
    return this.key[1].toString();
  }

  get text() {
    return this.payload.toString();
  }

  json(): unknown {
    checkArgumentCount("Job.json", arguments.length);
    return JSON.parse(this.text.replace(/^\uFEFF/, ""));
  }

  get signal(): AbortSignal {
    this.#abortController ??= new AbortController();
    // Polled here, so that a handler which never yields can still test `job.signal.aborted`.
    const reason = this.findInterruption(performance.now());
    if (reason) this.interrupt(reason);
    return this.#abortController.signal;
  }

  progress(value: unknown) {
    checkArgumentCount("Job.progress", arguments.length, "value");
    const data = Buffer.from(encodeValue("the progress value", value));
    const { maxProgressBytes } = this.limits;
    if (data.length > maxProgressBytes)
      throw new RangeError(
        `the progress value must have at most ${maxProgressBytes} bytes, not ${data.length}`,
      );
    this.unsentProgress = data;
  }

  get earliestTimeoutAt() {
    return getEarliestTimeout(this.requestedAt, this.timeoutMs);
  }

  get earliestExpiryAt() {
    return this.renewedAt + this.leaseMs;
  }

  /** After this time the job is released instead of started. */
  get startDeadline() {
    return this.receivedAt + getMaxWaitMs(this.mode, this.leaseMs, this.timeoutMs);
  }

  get phase() {
    return this.#states.getPhase(this.#index);
  }

  set phase(phase: LeasePhase) {
    this.#states.setPhase(this.#index, phase);
  }

  changePhase(expected: LeasePhase, phase: LeasePhase): boolean {
    return this.#states.changePhase(this.#index, expected, phase);
  }

  /** Set once either thread gets an error reply that means the token no longer holds the job. */
  get revocationReason() {
    return this.#states.getInterruption(this.#index);
  }

  markRevoked(reason: Interruption) {
    this.#states.setInterruption(this.#index, reason);
  }

  startTimeout(now: number) {
    // The server counts whole milliseconds.
    if (this.timeoutMs) this.timeoutAt = now + this.timeoutMs + 1;
  }

  findInterruption(now: number): Interruption | undefined {
    if (this.interruption || this.isSettled) return this.interruption;
    const reason = this.revocationReason;
    if (reason === "cancelled") return reason;
    return now >= this.timeoutAt - (reason ? TIMEOUT_MARGIN_MS : 0) ? "timeout" : reason;
  }

  interrupt(reason: Interruption) {
    this.interruption ??= reason;
    this.#abortController?.abort(new JobInterrupted(this.interruption));
  }
}
