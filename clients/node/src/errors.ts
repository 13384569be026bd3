import { describeJob } from "./logging";
import { checkValue, DURATION, STRING } from "./validation";

/** The base class of the errors that a call can throw. */
export class TroupeError extends Error {
  override name = this.constructor.name;
}

/** An error reply. Programs branch on `code`, such as "WRONGTYPE" or "QUEUEFULL". */
export class ServerError extends TroupeError {
  constructor(
    readonly code: string,
    readonly detail: string,
  ) {
    super(`${code} ${detail}`);
  }
}

/** The call was not executed. */
export class ConnectionFailed extends TroupeError {}

/** The call was sent and its reply was lost, so it may or may not have been executed. */
export class OutcomeUnknown extends TroupeError {}

/** The call was cancelled before it had any effect. */
export class CallCancelled extends TroupeError {}

/** A subscription has ended because its unread messages exceeded its `backlog`. */
export class SubscriptionOverflow extends TroupeError {}

/** A worker's log record about a job. For a failed attempt, `cause` is the thrown value. */
export class JobError extends TroupeError {
  readonly queue: string;
  readonly id: string;

  /** @internal */
  constructor({ queue, id }: { queue: string; id: string }, text: string, cause?: unknown) {
    super(`${describeJob(queue, id)} ${text}`, cause === undefined ? undefined : { cause });
    this.queue = queue;
    this.id = id;
  }
}

/** A handler throws this to dead-letter the job, with no further attempts. */
export class FatalError extends Error {
  override name = "FatalError";
}

/** A handler throws this to fail the attempt with a backoff of `delay` milliseconds. */
export class RetryLater extends Error {
  override name = "RetryLater";

  constructor(
    readonly delay: number,
    message = `in ${delay} ms`,
  ) {
    super(message);
    checkValue("RetryLater", "delay", delay, DURATION);
    checkValue("RetryLater", "message", message, STRING);
  }
}

export type Interruption = "cancelled" | "lost" | "timeout" | "shutdown";

/** The abort reason of `Job.signal`. */
export class JobInterrupted extends Error {
  override name = "JobInterrupted";

  constructor(readonly reason: Interruption) {
    super(reason);
  }
}

/** @internal */
export const getErrorCode = (error: unknown) => (error instanceof ServerError ? error.code : "");
