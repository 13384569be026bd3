import { setTimeout as sleep } from "node:timers/promises";
import { CLIENT, type Client } from "./client";
import { CallCancelled, getErrorCode, TroupeError } from "./errors";
import { IsolatedJobQueue } from "./isolated-job-queue";
import type { Job } from "./job";
import { JobDispatcher } from "./job-dispatcher";
import { JobFetcher, type TakeRequest } from "./job-fetcher";
import { Lease, type Delivery } from "./lease";
import { DeliveryMode, LeaseStates, TICK_MS } from "./lease-states";
import { LeaseManager } from "./lease-manager";
import { quoteText } from "./logging";
import { RELEASE_OUTCOME } from "./outcome";
import { PrefetchLimit } from "./prefetch-limit";
import { QueueWatches } from "./queue-watches";
import { RenewerProxy } from "./renewer-proxy";
import { isRetryableError, RETRY_DELAY_MS } from "./retry-policy";
import { CLOSE_TIMEOUT_MS, Router } from "./router";
import { RunningJobs } from "./running-jobs";
import {
  BOOLEAN,
  checkArgumentCount,
  checkOptions,
  checkValue,
  FUNCTION,
  makeIntegerRule,
  NAMES,
  TIMEOUT,
} from "./validation";

/** The return value is the job's result. An exception fails the attempt. */
export type Handler<Payload = unknown> = (job: Job<Payload>) => unknown;

export interface WorkerOptions {
  /** The maximum number of concurrent handlers. By default 1. */
  concurrency?: number;
  /** The maximum of the adaptive limit on unstarted jobs; 0 disables prefetch. By default 2,000. */
  prefetch?: number;
  /** The milliseconds that running jobs get to finish after `stop`. By default 25,000. */
  grace?: number;
  /** Whether SIGTERM and SIGINT call `stop`. By default true. */
  handleSignals?: boolean;
  /** Receives failures, lost results and leases, and stuck handlers. By default the client's. */
  onError?: (error: Error) => void;
}

const WORKER_OPTIONS = {
  concurrency: makeIntegerRule(1),
  prefetch: makeIntegerRule(0),
  grace: TIMEOUT,
  handleSignals: BOOLEAN,
  onError: FUNCTION,
};
const STOP_SIGNALS = ["SIGTERM", "SIGINT"];

async function waitUntil(condition: () => boolean, timeoutMs: number) {
  const deadline = performance.now() + timeoutMs;
  while (!condition() && performance.now() < deadline) await sleep(TICK_MS / 5);
}

/** Runs a handler for each job. Uses dedicated connections, with no connect timeout. */
export class Worker<Payload = unknown> {
  readonly #graceMs: number;
  readonly #signals: string[];
  readonly #router: Router;
  readonly #renewer: RenewerProxy;
  readonly #leaseManager: LeaseManager;
  readonly #runningJobs: RunningJobs;
  readonly #dispatcher: JobDispatcher;
  readonly #prefetchLimit: PrefetchLimit;
  readonly #isolatedJobs = new IsolatedJobQueue();
  readonly #queueWatches: QueueWatches;
  readonly #fetcher: JobFetcher;
  #isFetchScheduled = false;
  #hasLoggedTakeError = false;
  #tickTimer?: NodeJS.Timeout;
  #stopCount = 0;
  #resolveStopped?: () => void;
  #fatalError?: Error;

  /** Earlier entries of `queues` have priority. */
  constructor(
    client: Client,
    queues: string | readonly string[],
    handler: Handler<Payload>,
    options: WorkerOptions = {},
  ) {
    checkValue("Worker", "client", client, CLIENT);
    checkValue("Worker", "queues", queues, NAMES);
    checkValue("Worker", "handler", handler, FUNCTION);
    checkOptions("Worker", options, WORKER_OPTIONS);
    checkArgumentCount("Worker", arguments.length, "client", "queues", "handler", "options");
    const { address, options: clientOptions } = client.router;
    const { concurrency = 1, grace = 25_000, handleSignals = true } = options;
    const { onError = clientOptions.onError } = options;
    const { callTimeout } = clientOptions;
    this.#graceMs = grace;
    this.#signals = handleSignals ? STOP_SIGNALS : [];
    this.#router = new Router(address, { connectTimeout: Infinity, callTimeout, onError });
    this.#prefetchLimit = new PrefetchLimit(options.prefetch);
    this.#renewer = new RenewerProxy(this.#router);
    this.#leaseManager = new LeaseManager(this.#router, this.#renewer.settlements, () =>
      this.#scheduleNext(),
    );
    this.#runningJobs = new RunningJobs(handler as Handler, this.#leaseManager, (lease, now) => {
      this.#prefetchLimit.recordJobEnd(now - lease.receivedAt);
      this.#scheduleNext();
    });
    this.#dispatcher = new JobDispatcher(this.#runningJobs, this.#leaseManager, concurrency, () => {
      this.#prefetchLimit.jobCount = 0;
      this.#scheduleNext();
    });
    this.#queueWatches = new QueueWatches(this.#router, this.#onWatchEnded.bind(this));
    this.#fetcher = new JobFetcher(
      this.#router,
      [queues].flat(),
      this.#onJobsTaken.bind(this),
      () => this.#scheduleFetch(),
    );
  }

  /** The jobs whose handlers still run a second after their TIMEOUT. */
  get stuckJobs(): Job<Payload>[] {
    return [...this.#runningJobs.stuckJobs] as Job[] as Job<Payload>[];
  }

  /** Processes jobs until `stop`. Throws if the server rejects the credentials or the queues. */
  async run(): Promise<void> {
    checkArgumentCount("Worker.run", arguments.length);
    if (this.#resolveStopped) throw new Error("Worker.run can be called only once");
    const { promise: stopped, resolve } = Promise.withResolvers<void>();
    this.#resolveStopped = resolve;
    const stop = () => this.stop();
    for (const signal of this.#signals) process.on(signal, stop);
    await this.#renewer.start((error) => this.#stopWithError(error));
    this.#fetchJobs();
    if (!this.#stopCount) await stopped;

    await waitUntil(() => this.#stopCount > 1 || !this.#runningJobs.usedSlotCount, this.#graceMs);
    this.#runningJobs.abortJobs();
    await waitUntil(
      () => !this.#leaseManager.pendingAckCount && !this.#fetcher.inFlightCount,
      CLOSE_TIMEOUT_MS,
    );
    this.#renewer.stop();
    await this.#router.close(0);
    for (const signal of this.#signals) process.off(signal, stop);
    if (this.#fatalError) throw this.#fatalError;
  }

  /**
   * Stops taking jobs, and releases the running jobs after the grace period. A second call ends the
   * grace period. A stopped worker cannot be restarted.
   */
  stop() {
    checkArgumentCount("Worker.stop", arguments.length);
    this.#stopCount++;
    this.#resolveStopped?.();
    this.#fetcher.cancelCalls();
    this.#dispatcher.releaseAllJobs();
    for (const lease of this.#isolatedJobs.waitingJobs.splice(0))
      this.#leaseManager.settleJob(lease, RELEASE_OUTCOME);
  }

  #stopWithError(error: Error) {
    this.#fatalError ??= error;
    if (!this.#stopCount) this.stop();
  }

  #logError(text: string, cause: Error) {
    const error = new TroupeError(`${text}: ${quoteText(cause.message)}`, { cause });
    process.nextTick(this.#router.options.onError, error);
  }

  #scheduleFetch(delayMs = 0) {
    if (this.#isFetchScheduled || !(delayMs || this.#fetcher.canFetch)) return;
    this.#isFetchScheduled = true;
    if (delayMs) setTimeout(() => this.#fetchJobs(), delayMs).unref();
    else process.nextTick(() => this.#fetchJobs());
  }

  #fetchJobs() {
    this.#isFetchScheduled = false;
    const { spareSlotCount } = this.#dispatcher;
    const jobCount = spareSlotCount + this.#prefetchLimit.jobCount;
    if (
      this.#stopCount ||
      this.#isolatedJobs.isActive ||
      jobCount <= this.#prefetchLimit.jobCount / 2
    )
      return;
    const slotCount = Math.max(spareSlotCount, 0);
    this.#fetcher.fetchJobs(slotCount, jobCount - slotCount);
  }

  #onJobsTaken(error: Error | null, deliveries: Delivery[], request: TakeRequest) {
    if (error) this.#onTakeFailed(error);
    else this.#hasLoggedTakeError = false;
    if (deliveries.length) this.#acceptJobs(deliveries, request);
    this.#scheduleNext();
  }

  #onTakeFailed(error: Error) {
    if (this.#stopCount || error instanceof CallCancelled || getErrorCode(error) === "ABORTED")
      return;
    if (!isRetryableError(error)) return this.#stopWithError(error);
    if (!this.#hasLoggedTakeError) this.#logError("JOB.TAKE failed, and is retried", error);
    this.#hasLoggedTakeError = true;
    this.#scheduleFetch(RETRY_DELAY_MS);
  }

  #acceptJobs(deliveries: Delivery[], { jobCount, requestedAt }: TakeRequest) {
    const now = performance.now();
    const states = LeaseStates.allocate(deliveries.length);
    const { limits } = this.#router.commands;
    const batch = deliveries.map(
      (delivery, index) => new Lease(delivery, states, index, requestedAt, now, limits),
    );
    this.#renewer.addBatch(batch, states, requestedAt, now);
    this.#prefetchLimit.recordBatch(batch, jobCount);
    for (const lease of batch) {
      if (
        this.#stopCount ||
        (lease.mode === DeliveryMode.prefetched && !this.#mayPrefetch(lease, requestedAt))
      ) {
        this.#leaseManager.settleJob(lease, RELEASE_OUTCOME);
      } else if (lease.mode === DeliveryMode.isolated) {
        this.#isolatedJobs.waitingJobs.push(lease);
      } else {
        // Confirming here pipelines the JOB.TOUCH calls of the batch.
        if (now > lease.confirmAfter) void this.#leaseManager.confirmLease(lease);
        this.#dispatcher.addJob(lease);
      }
    }
    if (!this.#isolatedJobs.isActive) return;
    this.#fetcher.cancelCalls();
    this.#dispatcher.releasePrefetchedJobs();
  }

  #mayPrefetch(lease: Lease, requestedAt: number): boolean {
    const isBelowLimit = -this.#dispatcher.spareSlotCount < this.#prefetchLimit.maxJobCount;
    return isBelowLimit && this.#queueWatches.watchJobQueue(lease, requestedAt);
  }

  #onWatchEnded(queue: Buffer, rejectionError?: Error) {
    if (rejectionError && this.#prefetchLimit.maxJobCount) {
      this.#logError("prefetch is disabled, because QUEUE.WATCH was rejected", rejectionError);
      this.#prefetchLimit.disable();
    }
    this.#dispatcher.releasePrefetchedJobs(rejectionError ? undefined : queue);
    this.#scheduleNext();
  }

  #scheduleNext() {
    if (this.#isolatedJobs.waitingJobs.length) this.#startIsolatedJobIfIdle();
    this.#dispatcher.startJobs();
    this.#scheduleFetch();
    const hasJobs = this.#runningJobs.size > 0 || this.#dispatcher.waitingCount > 0;
    if (!this.#tickTimer && hasJobs && !this.#router.isClosed)
      this.#tickTimer = setTimeout(() => this.#runTick(), TICK_MS);
  }

  #startIsolatedJobIfIdle() {
    const isBusy =
      this.#dispatcher.waitingCount ||
      this.#leaseManager.pendingAckCount ||
      this.#fetcher.inFlightCount;
    const lease = !this.#runningJobs.usedSlotCount && !isBusy && this.#isolatedJobs.takeNextJob();
    if (lease) this.#dispatcher.addJob(lease);
  }

  #runTick() {
    this.#tickTimer = undefined;
    const now = performance.now();
    this.#runningJobs.checkJobs(now);
    this.#dispatcher.releaseOverdueJobs(now);
    this.#scheduleNext();
  }
}
