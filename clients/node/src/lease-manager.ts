import { setTimeout as sleep } from "node:timers/promises";
import { Call } from "./call";
import { getErrorCode, JobError } from "./errors";
import type { Lease } from "./lease";
import { LeasePhase } from "./lease-states";
import { quoteText } from "./logging";
import { makeLostResultOutcome, type Outcome } from "./outcome";
import { isRetryableError, MAX_SEND_COUNT, RETRY_DELAY_MS } from "./retry-policy";
import { getRevocationReason, getTouchRevocationReason } from "./revocation";
import type { Router } from "./router";
import type { SettlementBuffer } from "./settlement-buffer";

/** The minimum of `client-query-buffer-limit`. A smaller request never closes a connection. */
const MIN_REQUEST_LIMIT_BYTES = 1 << 20;

/** Confirms and settles a worker's leases, and reports job progress, on the main thread. */
export class LeaseManager {
  /** The number of outcomes that the server has not confirmed yet. */
  pendingAckCount = 0;

  constructor(
    private readonly router: Router,
    private readonly settlements: SettlementBuffer,
    /** Called when `pendingAckCount` falls to 0. */
    private readonly onAllSettled: () => void,
  ) {}

  logJob(lease: Lease, text: string, cause?: unknown) {
    process.nextTick(this.router.options.onError, new JobError(lease, text, cause));
  }

  /** Sends JOB.TOUCH, with any unsent progress. */
  touchJob(lease: Lease) {
    const sentAt = performance.now();
    const onReply = (error: Error | null) => {
      lease.pendingTouchCount--;
      const reason = getTouchRevocationReason(error, lease, performance.now());
      if (!error) lease.renewedAt = sentAt;
      else if (reason) lease.markRevoked(reason);
      else if (getErrorCode(error))
        this.logJob(lease, `got ${quoteText(error.message)} for JOB.TOUCH`, error);
    };
    const progressOption = lease.unsentProgress ? ["PROGRESS", lease.unsentProgress] : [];
    lease.pendingTouchCount++;
    lease.unsentProgress = undefined;
    this.router.send(new Call("JOB.TOUCH", [...lease.key, ...progressOption], onReply, true));
  }

  /** Resolves to whether the server confirms that the lease is still held. */
  confirmLease(lease: Lease, ...options: string[]): Promise<boolean> {
    return (lease.confirmation ??= this.#requestConfirmation(lease, options).finally(
      () => (lease.confirmation = undefined),
    ));
  }

  /** Ignores every outcome of a lease after the first. */
  settleJob(lease: Lease, outcome: Outcome) {
    if (lease.isSettled) return;
    lease.isSettled = true;
    // The server may still accept a JOB.ACK after the lease is lost.
    if (lease.revocationReason && outcome.command !== "JOB.ACK")
      return void (lease.phase = LeasePhase.closed);
    lease.phase = LeasePhase.settling;
    if (lease.unsentProgress) this.touchJob(lease);
    this.pendingAckCount++;
    this.#sendOutcome(lease, outcome, false);
  }

  async #requestConfirmation(lease: Lease, options: string[]): Promise<boolean> {
    while (!lease.isSettled) {
      const sentAt = performance.now();
      const error = await new Promise<Error | null>((resolve) =>
        this.router.send(new Call("JOB.TOUCH", [...lease.key, ...options], resolve, true)),
      );
      if (!error) {
        lease.renewedAt = sentAt;
        lease.confirmAfter = sentAt + lease.leaseMs;
        return true;
      }
      // In another phase, a STALE may result from the renewal thread's JOB.RELEASE.
      const reason =
        lease.phase === LeasePhase.waiting
          ? getTouchRevocationReason(error, lease, performance.now())
          : getRevocationReason(error);
      if (reason) lease.markRevoked(reason);
      if (reason || lease.isSettled) break;
      if (!isRetryableError(error))
        this.logJob(lease, `is not started: JOB.TOUCH got ${quoteText(error.message)}`, error);
      await sleep(RETRY_DELAY_MS, undefined, { ref: false });
      if (!isRetryableError(error)) break;
    }
    return false;
  }

  #sendOutcome(lease: Lease, outcome: Outcome, isRetry: boolean) {
    const args = outcome.args.length ? [...lease.key, ...outcome.args] : lease.key;
    const onReply = (error: Error | null) => {
      if (!error || !this.#recoverFromError(lease, outcome, call, error, isRetry))
        this.#closeLease(lease);
    };
    const call: Call = new Call(outcome.command, args, onReply, true);
    this.settlements.appendFrame(call.frame);
    this.router.send(call);
  }

  /** Returns true if an outcome is sent again. */
  #recoverFromError(lease: Lease, outcome: Outcome, call: Call, error: Error, isRetry: boolean) {
    const { command } = outcome;
    const reason = getRevocationReason(error);
    const failure = `${command} got ${quoteText(error.message)}`;
    if (reason) {
      if (reason === "cancelled") return false;
      if (lease.interruption !== "timeout" && lease.revocationReason !== "timeout")
        this.logJob(lease, `lost its lease: ${failure}`, error);
      else if (command === "JOB.ACK")
        this.logJob(
          lease,
          `returned after its TIMEOUT of ${lease.timeoutMs} ms, and its result is discarded`,
          error,
        );
      return false;
    }
    const isTooLarge =
      call.sendCount >= MAX_SEND_COUNT && call.frame.length >= MIN_REQUEST_LIMIT_BYTES;
    if (!this.router.isClosed && isRetryableError(error) && !isTooLarge) {
      if (!isRetry)
        this.logJob(lease, `is not settled yet, and the call is retried: ${failure}`, error);
      setTimeout(() => this.#sendOutcome(lease, outcome, true), RETRY_DELAY_MS).unref();
      return true;
    }
    if (!this.router.isClosed && command === "JOB.ACK" && outcome.args[0] === "RESULT") {
      const description = isTooLarge
        ? `the server closed the connection on a request of ${call.frame.length} bytes`
        : `the server rejected it: ${error.message}`;
      this.logJob(lease, `succeeded, but its result is lost: ${quoteText(description)}`, error);
      this.#sendOutcome(lease, makeLostResultOutcome(description), false);
      return true;
    }
    this.logJob(lease, `is not settled: ${failure}`, error);
    return false;
  }

  #closeLease(lease: Lease) {
    lease.phase = LeasePhase.closed;
    if (!--this.pendingAckCount) this.onAllSettled();
  }
}
