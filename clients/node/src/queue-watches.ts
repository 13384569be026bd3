import { Call } from "./call";
import { ServerError } from "./errors";
import type { Lease } from "./lease";
import { isTransientError } from "./retry-policy";
import type { Router } from "./router";

interface QueueWatch {
  readonly queue: Buffer;
  isInFlight: boolean;
  endedAt: number;
}

/** Keeps a QUEUE.WATCH on each queue with prefetched jobs, to detect a pause or a new limit. */
export class QueueWatches {
  readonly #watches = new Map<string, QueueWatch>();
  #lastWatch?: QueueWatch;

  constructor(
    private readonly router: Router,
    /** Must release the prefetched jobs of `queue`, or of all queues given `rejectionError`. */
    private readonly onWatchEnded: (queue: Buffer, rejectionError?: ServerError) => void,
  ) {}

  /** Watches the job's queue. Returns false if a watch of it has ended since `requestedAt`. */
  watchJobQueue({ key: [queue] }: Lease, requestedAt: number): boolean {
    const watch = this.#lastWatch?.queue.equals(queue)
      ? this.#lastWatch
      : this.#getOrCreateWatch(queue);
    this.#lastWatch = watch;
    if (requestedAt <= watch.endedAt) return false;
    if (!watch.isInFlight) this.#sendWatch(watch);
    return true;
  }

  #getOrCreateWatch(queue: Buffer): QueueWatch {
    const name = queue.toString("latin1");
    // The name is copied, because it is a view that would retain the whole reply.
    if (!this.#watches.has(name))
      this.#watches.set(name, { queue: Buffer.from(queue), isInFlight: false, endedAt: -1 });
    return this.#watches.get(name)!;
  }

  #sendWatch(watch: QueueWatch) {
    const onReply = (error: Error | null) => {
      watch.isInFlight = false;
      watch.endedAt = performance.now();
      const isRejected =
        error instanceof ServerError && error.code !== "ABORTED" && !isTransientError(error);
      this.onWatchEnded(watch.queue, isRejected ? error : undefined);
    };
    watch.isInFlight = true;
    // Marked non-idempotent, so that a lost connection ends the watch.
    this.router.send(new Call("QUEUE.WATCH", [watch.queue, 0], onReply, false));
  }
}
