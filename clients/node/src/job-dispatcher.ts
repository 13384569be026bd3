import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { Fifo } from "./fifo";
import type { Lease } from "./lease";
import { MAX_START_DELAY_MS, DeliveryMode, LeasePhase } from "./lease-states";
import type { LeaseManager } from "./lease-manager";
import { RELEASE_OUTCOME } from "./outcome";
import type { RunningJobs } from "./running-jobs";

/** Short handlers run for this long between polls for I/O, such as the reply to QUEUE.WATCH. */
const TIME_SLICE_MS = 1;
const RESOLVED_PROMISE = Promise.resolve();

/** Holds the jobs that have not started, and starts them as slots become free. */
export class JobDispatcher {
  /** These start first, because the server's limits assume that they start immediately. */
  readonly #immediateJobs = new Fifo<Lease>();
  readonly #prefetchedJobs = new Fifo<Lease>();
  /** Each holds a slot while it waits for the reply to a JOB.TOUCH. */
  readonly #confirmingJobs = new Set<Lease>();
  #isDispatching = false;
  #sliceEndsAt = 0;

  constructor(
    private readonly runningJobs: RunningJobs,
    private readonly leaseManager: LeaseManager,
    private readonly concurrency: number,
    /** Called when a job is dropped because it has waited too long, or its lease is revoked. */
    private readonly onJobDropped: () => void,
  ) {}

  get waitingCount() {
    return this.#queuedCount + this.#confirmingJobs.size;
  }

  /** The free slots minus the queued jobs. Negative if jobs are waiting for a slot. */
  get spareSlotCount() {
    return this.#freeSlotCount - this.#queuedCount;
  }

  addJob(lease: Lease) {
    (lease.mode === DeliveryMode.prefetched ? this.#prefetchedJobs : this.#immediateJobs).push(
      lease,
    );
  }

  startJobs() {
    if (!this.#isDispatching && this.#canStart) void this.#dispatchJobs();
  }

  /** Releases the prefetched jobs of `queue`, or of all queues if it is undefined. */
  releasePrefetchedJobs(queue?: Buffer) {
    this.#releaseJobs(this.#prefetchedJobs.extract(({ key }) => !queue || queue.equals(key[0])));
  }

  releaseAllJobs() {
    this.#releaseJobs([...this.#confirmingJobs, ...this.#immediateJobs.takeAll()]);
    this.#confirmingJobs.clear();
    this.releasePrefetchedJobs();
  }

  releaseOverdueJobs(now: number) {
    // JOB.TAKE calls on several shards can together deliver more jobs than there are slots.
    const hasNoSlot = (lease: Lease) =>
      this.#freeSlotCount <= 0 &&
      lease.mode === DeliveryMode.immediate &&
      now - lease.receivedAt > MAX_START_DELAY_MS;
    const overdueJobs = [
      ...this.#immediateJobs.extract(hasNoSlot),
      ...this.#prefetchedJobs.extract((lease) => now > lease.startDeadline),
    ];
    if (!overdueJobs.length) return;
    this.#releaseJobs(overdueJobs);
    this.releasePrefetchedJobs();
    this.onJobDropped();
  }

  get #queuedCount() {
    return this.#immediateJobs.length + this.#prefetchedJobs.length;
  }

  get #freeSlotCount() {
    return this.concurrency - this.runningJobs.usedSlotCount - this.#confirmingJobs.size;
  }

  get #canStart() {
    return this.#queuedCount > 0 && this.#freeSlotCount > 0;
  }

  #releaseJobs(batch: Lease[]) {
    for (const lease of batch) this.leaseManager.settleJob(lease, RELEASE_OUTCOME);
  }

  async #dispatchJobs() {
    this.#isDispatching = true;
    for (;;) {
      // Lets a handler that has just returned be acknowledged before the next one starts.
      await RESOLVED_PROMISE;
      let now = performance.now();
      if (now > this.#sliceEndsAt) {
        await yieldToEventLoop();
        now = performance.now();
        this.#sliceEndsAt = now + TIME_SLICE_MS;
      }
      if (!this.#canStart) break;
      const lease = (
        this.#immediateJobs.length ? this.#immediateJobs : this.#prefetchedJobs
      ).shift()!;
      const needsConfirmation = lease.mode === DeliveryMode.isolated || now > lease.confirmAfter;
      if (needsConfirmation && now <= lease.startDeadline) void this.#confirmAndStartJob(lease);
      else this.#startJob(lease, now, true);
    }
    this.#isDispatching = false;
  }

  async #confirmAndStartJob(lease: Lease) {
    this.#confirmingJobs.add(lease);
    const isIsolated = lease.mode === DeliveryMode.isolated;
    let isLeaseValid = await this.leaseManager.confirmLease(
      lease,
      ...(isIsolated ? ["START"] : []),
    );
    if (isIsolated) lease.startTimeout(performance.now());
    // A stall of this process may have delayed the reply.
    while (isLeaseValid && performance.now() > lease.confirmAfter)
      isLeaseValid = await this.leaseManager.confirmLease(lease);
    if (!this.#confirmingJobs.delete(lease)) return;
    this.#startJob(lease, performance.now(), isLeaseValid);
    this.startJobs();
  }

  #startJob(lease: Lease, now: number, isLeaseValid: boolean) {
    const mayStart = isLeaseValid && !lease.revocationReason && now <= lease.startDeadline;
    // The renewal thread releases a job that waits while the event loop is blocked.
    if (mayStart && lease.changePhase(LeasePhase.waiting, LeasePhase.running))
      return void this.runningJobs.runHandler(lease, now);
    if (lease.revocationReason === "lost" && lease.phase === LeasePhase.waiting)
      this.leaseManager.logJob(lease, "lost its lease before it started");
    if (lease.revocationReason === "timeout")
      this.leaseManager.logJob(
        lease,
        `exceeded its TIMEOUT of ${lease.timeoutMs} ms before it started`,
      );
    this.leaseManager.settleJob(lease, RELEASE_OUTCOME);
    this.onJobDropped();
  }
}
