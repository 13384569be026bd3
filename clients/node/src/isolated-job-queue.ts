import type { Lease } from "./lease";
import { LeasePhase } from "./lease-states";

/** The jobs suspected of crashing workers. Each runs alone, so that a crash is attributable. */
export class IsolatedJobQueue {
  readonly waitingJobs: Lease[] = [];
  #currentJob?: Lease;

  /** While this is true, the worker takes no jobs. */
  get isActive() {
    return this.waitingJobs.length > 0 || this.#isCurrentJobActive;
  }

  /** Call when no other handler runs and no reply is outstanding. */
  takeNextJob(): Lease | undefined {
    return this.#isCurrentJobActive ? undefined : (this.#currentJob = this.waitingJobs.shift());
  }

  get #isCurrentJobActive() {
    return (
      !!this.#currentJob &&
      this.#currentJob.phase !== LeasePhase.closed &&
      !this.#currentJob.isStuck
    );
  }
}
