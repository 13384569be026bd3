// The state of a delivery that the main thread and the renewal thread share.

import type { Interruption } from "./errors";

/** The last field of a delivery. */
export const DeliveryMode = { immediate: 0, prefetched: 1, isolated: 2 } as const;

/** A lease is renewed in every phase but `closed`. */
export const LeasePhase = { waiting: 0, running: 1, stuck: 2, settling: 3, closed: 4 } as const;
export type LeasePhase = (typeof LeasePhase)[keyof typeof LeasePhase];

export const TICK_MS = 25;
/** A handler that runs this long after an interrupt is logged. After a timeout, it is stuck. */
export const STUCK_THRESHOLD_MS = 1000;
/** A job that has a free slot starts sooner than this. */
export const MAX_START_DELAY_MS = 50;
const MAX_WAIT_MS = 500;
const INTERRUPTIONS: (Interruption | undefined)[] = [undefined, "cancelled", "lost", "timeout"];

/** Returns how long a job may wait to start, so that most of its lease and TIMEOUT remain. */
export function getMaxWaitMs(mode: number, leaseMs: number, timeoutMs: number): number {
  if (mode === DeliveryMode.isolated) return Infinity;
  const budgetMs = Math.min(leaseMs, timeoutMs || Infinity) / 3;
  return Math.min(MAX_WAIT_MS, Math.max(budgetMs, MAX_START_DELAY_MS));
}

/**
 * The phase and the interruption of each job of one JOB.TAKE reply. They are in shared memory, so
 * that a change needs no message, and is visible while either thread is blocked.
 */
export class LeaseStates {
  readonly #bytes: Uint8Array;

  constructor(readonly memory: SharedArrayBuffer) {
    this.#bytes = new Uint8Array(memory);
  }

  static allocate(jobCount: number) {
    return new LeaseStates(new SharedArrayBuffer(2 * jobCount));
  }

  get jobCount() {
    return this.#bytes.length / 2;
  }

  getPhase(index: number) {
    return Atomics.load(this.#bytes, 2 * index) as LeasePhase;
  }

  setPhase(index: number, phase: LeasePhase) {
    Atomics.store(this.#bytes, 2 * index, phase);
  }

  /** Returns false, and changes nothing, unless the phase is `expected`. */
  changePhase(index: number, expected: LeasePhase, phase: LeasePhase): boolean {
    return Atomics.compareExchange(this.#bytes, 2 * index, expected, phase) === expected;
  }

  getInterruption(index: number): Interruption | undefined {
    return INTERRUPTIONS[Atomics.load(this.#bytes, 2 * index + 1)];
  }

  /** Keeps the first reason, except that "timeout" overrides the other thread's "lost". */
  setInterruption(index: number, reason: Interruption) {
    const code = INTERRUPTIONS.indexOf(reason);
    if (reason === "timeout") Atomics.store(this.#bytes, 2 * index + 1, code);
    else Atomics.compareExchange(this.#bytes, 2 * index + 1, 0, code);
  }
}
