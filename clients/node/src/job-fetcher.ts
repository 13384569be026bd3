import { Call } from "./call";
import { getErrorCode } from "./errors";
import type { Delivery } from "./lease";
import type { Router } from "./router";
import { getKeySlot } from "./slots";

/** How long a source may take to reply before the next source gets a JOB.TAKE too. */
const PRIORITY_WINDOW_MS = 20;

export interface TakeRequest {
  /** The sum of COUNT and PREFETCH. */
  jobCount: number;
  /** A lower bound on the delivery time of the jobs in the reply. */
  requestedAt: number;
}

/** The queues of one JOB.TAKE. */
interface Source {
  queues: string[];
  call?: Call;
  /** Whether the last reply had fewer jobs than requested. */
  wasEmpty?: boolean;
}

/**
 * Sends a worker's JOB.TAKE calls. With shards, the queues of each hash slot are a separate source.
 * Sources are called in order. If one does not reply within PRIORITY_WINDOW_MS, because it is empty
 * or its shard is down, its call stays in flight and the next source is called.
 */
export class JobFetcher {
  inFlightCount = 0;
  #sources: Source[];
  #priorityWindow?: { source: Source; timer: NodeJS.Timeout };

  constructor(
    private readonly router: Router,
    queues: string[],
    private readonly onJobsTaken: (
      error: Error | null,
      deliveries: Delivery[],
      request: TakeRequest,
    ) => void,
    private readonly onWindowEnded: () => void,
  ) {
    this.#sources = [{ queues }];
  }

  get canFetch() {
    return this.inFlightCount < this.#sources.length && !this.#priorityWindow;
  }

  /** `slotCount` jobs can start immediately, and `prefetchCount` more may wait. */
  fetchJobs(slotCount: number, prefetchCount: number) {
    for (const source of this.#sources) {
      if (this.#priorityWindow) return;
      if (source.call) continue;
      // COUNT 0 cannot block, so it would poll an empty source. A single source waits for a free
      // slot. One of several requests one job, because the others may keep all slots in use.
      const isOnlySource = this.#sources.length === 1;
      if (isOnlySource && source.wasEmpty && !slotCount) return;
      const immediateCount = source.wasEmpty ? Math.max(slotCount, 1) : slotCount;
      const jobCount = slotCount + prefetchCount;
      if (!isOnlySource && !source.wasEmpty) {
        const timer = setTimeout(() => this.#endPriorityWindow(), PRIORITY_WINDOW_MS);
        this.#priorityWindow = { source, timer };
      }
      const blockOption = immediateCount ? ["BLOCK", 0] : [];
      const args = [
        "COUNT",
        immediateCount,
        "PREFETCH",
        jobCount - immediateCount,
        ...blockOption,
        "QUEUES",
        ...source.queues,
      ];
      const request = { jobCount, requestedAt: performance.now() };
      const onReply = (error: Error | null, deliveries: unknown) =>
        this.#onReply(source, request, error, (deliveries ?? []) as Delivery[]);
      this.inFlightCount++;
      this.router.send((source.call = new Call("JOB.TAKE", args, onReply, true)));
    }
  }

  cancelCalls() {
    for (const { call } of this.#sources) if (call) this.router.cancelCall(call);
  }

  #endPriorityWindow() {
    clearTimeout(this.#priorityWindow?.timer);
    this.#priorityWindow = undefined;
    this.onWindowEnded();
  }

  #onReply(source: Source, request: TakeRequest, error: Error | null, deliveries: Delivery[]) {
    source.call = undefined;
    source.wasEmpty = deliveries.length < request.jobCount;
    this.inFlightCount--;
    if (getErrorCode(error) === "CROSSSLOT" && this.#sources.length === 1) {
      this.#sources = [...new Set(source.queues.map(getKeySlot))].map((slot) => ({
        queues: source.queues.filter((queue) => getKeySlot(queue) === slot),
      }));
      if (this.#sources.length > 1) error = null;
    }
    this.onJobsTaken(error, deliveries, request);
    if (this.#priorityWindow?.source === source) this.#endPriorityWindow();
  }
}
