import type { Lease } from "./lease";

const DEFAULT_MAX_PREFETCH = 2000;
const MAX_PREFETCH_BYTES = 16 << 20;
/** The target time from the receipt of a job to the end of its handler. */
const TARGET_PREFETCH_MS = 100;

/**
 * The adaptive limit on a worker's unstarted jobs. It starts at 0, rises by one for each job that
 * ends within TARGET_PREFETCH_MS, and falls by one for each other job.
 */
export class PrefetchLimit {
  jobCount = 0;
  #upperBound = 0;

  constructor(public maxJobCount = DEFAULT_MAX_PREFETCH) {}

  recordBatch(batch: Lease[], requestedCount: number) {
    const batchBytes = batch.reduce((sum, lease) => sum + lease.payload.length, 1);
    const maxCountBySize = Math.floor((MAX_PREFETCH_BYTES * batch.length) / batchBytes);
    this.#upperBound = Math.min(this.maxJobCount, maxCountBySize);
    // A partial batch caps the limit, so that a nearly empty queue cannot raise it before a burst.
    if (batch.length < requestedCount)
      this.#upperBound = Math.min(this.#upperBound, 2 * batch.length);
    this.jobCount = Math.min(this.jobCount, this.#upperBound);
  }

  disable() {
    this.jobCount = this.#upperBound = this.maxJobCount = 0;
  }

  recordJobEnd(latencyMs: number) {
    const step = latencyMs < TARGET_PREFETCH_MS ? 1 : -1;
    this.jobCount = Math.max(0, Math.min(this.jobCount + step, this.#upperBound));
  }
}
