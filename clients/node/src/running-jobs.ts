import type { Lease } from "./lease";
import { LeasePhase, STUCK_THRESHOLD_MS } from "./lease-states";
import type { LeaseManager } from "./lease-manager";
import { quoteText } from "./logging";
import {
  makeFailureOutcome,
  makeLostResultOutcome,
  makeSuccessOutcome,
  makeTimeoutOutcome,
  RELEASE_OUTCOME,
  summarizeError,
  type Outcome,
} from "./outcome";

const getRunMs = (lease: Lease, now: number) => Math.round(now - lease.startedAt);

/** Runs handlers, interrupts them, and settles their jobs. */
export class RunningJobs {
  readonly #jobs = new Set<Lease>();
  /** The jobs whose handlers ignored a timeout. They use no slot, and do not delay shutdown. */
  readonly stuckJobs = new Set<Lease>();

  constructor(
    private readonly handler: (job: Lease) => unknown,
    private readonly leaseManager: LeaseManager,
    private readonly onHandlerEnded: (lease: Lease, now: number) => void,
  ) {}

  get size() {
    return this.#jobs.size;
  }

  get usedSlotCount() {
    return this.#jobs.size - this.stuckJobs.size;
  }

  async runHandler(lease: Lease, now: number) {
    lease.startedAt = now;
    this.#jobs.add(lease);
    let value: unknown;
    let hasThrown = false;
    try {
      value = await this.handler(lease);
    } catch (error) {
      value = error;
      hasThrown = true;
    }
    const endedAt = performance.now();
    this.#checkInterruption(lease, endedAt);
    this.#jobs.delete(lease);
    if (lease.hasIgnoredInterrupt || lease.phase === LeasePhase.stuck)
      this.#onLateHandlerEnd(lease, endedAt);
    if (!lease.isSettled)
      this.leaseManager.settleJob(
        lease,
        hasThrown ? this.#onHandlerThrew(lease, value) : this.#onHandlerReturned(lease, value),
      );
    this.onHandlerEnded(lease, endedAt);
  }

  checkJobs(now: number) {
    for (const lease of this.#jobs) {
      if (lease.unsentProgress && !lease.pendingTouchCount && !lease.revocationReason)
        this.leaseManager.touchJob(lease);
      this.#checkInterruption(lease, now);
      if (lease.interruptedAt === undefined || now - lease.interruptedAt < STUCK_THRESHOLD_MS)
        continue;
      if (now - lease.timeoutAt >= STUCK_THRESHOLD_MS) this.#markStuck(lease, now);
      else if (!lease.hasIgnoredInterrupt && lease.interruption !== "timeout")
        this.leaseManager.logJob(
          lease,
          `ignores job.signal (${lease.interruption}) after ${getRunMs(lease, now)} ms, and keeps its slot${lease.timeoutMs ? " until its TIMEOUT" : ""}`,
        );
      lease.hasIgnoredInterrupt = true;
    }
  }

  /** Call at the end of the grace period. Fails the timed-out jobs, and releases the others. */
  abortJobs() {
    for (const lease of this.#jobs) {
      lease.interrupt("shutdown");
      const hasTimedOut = lease.interruption === "timeout";
      this.leaseManager.settleJob(
        lease,
        hasTimedOut ? makeTimeoutOutcome(lease.timeoutMs, lease.limits) : RELEASE_OUTCOME,
      );
    }
  }

  #checkInterruption(lease: Lease, now: number) {
    if (lease.interruptedAt !== undefined) return;
    const reason = lease.findInterruption(now);
    if (!reason) return;
    lease.interruptedAt = now;
    if (lease.isSettled) return;
    if (reason === "lost") this.leaseManager.logJob(lease, "lost its lease, and may run again");
    if (reason === "timeout") {
      // The server's TIMEOUT ends first if the reply to JOB.TAKE was delayed.
      lease.timeoutAt = Math.min(lease.timeoutAt, now);
      this.leaseManager.logJob(lease, `exceeded its TIMEOUT of ${lease.timeoutMs} ms`);
      // The server applies a TIMEOUT at the first JOB.TOUCH after it.
      if (!lease.revocationReason) this.leaseManager.touchJob(lease);
    }
    lease.interrupt(reason);
  }

  #markStuck(lease: Lease, now: number) {
    lease.isStuck = true;
    this.stuckJobs.add(lease);
    // The first thread to change the phase logs it.
    if (lease.changePhase(LeasePhase.running, LeasePhase.stuck))
      this.leaseManager.logJob(
        lease,
        `is stuck after ${getRunMs(lease, now)} ms (TIMEOUT ${lease.timeoutMs} ms): its handler ignores job.signal, and its slot is freed for other jobs`,
      );
  }

  #onLateHandlerEnd(lease: Lease, now: number) {
    lease.isStuck = false;
    this.stuckJobs.delete(lease);
    this.leaseManager.logJob(lease, `has ended after ${getRunMs(lease, now)} ms`);
  }

  #onHandlerReturned(lease: Lease, result: unknown): Outcome {
    try {
      return makeSuccessOutcome(result, lease.limits);
    } catch (error) {
      const reason = (error as Error).message;
      this.leaseManager.logJob(
        lease,
        `succeeded, but its result is lost: ${quoteText(reason)}`,
        error,
      );
      return makeLostResultOutcome(reason);
    }
  }

  #onHandlerThrew(lease: Lease, error: unknown): Outcome {
    if (lease.interruption === "timeout")
      return makeTimeoutOutcome(lease.timeoutMs, lease.limits, error);
    if (!lease.interruption)
      this.leaseManager.logJob(
        lease,
        `failed at attempt ${lease.attempt}: ${quoteText(summarizeError(error, lease.limits))}`,
        error,
      );
    return makeFailureOutcome(error, lease.limits);
  }
}
