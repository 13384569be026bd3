// Determines from an error reply why a token no longer holds its job.

import { getErrorCode, type Interruption } from "./errors";

const REASON_BY_CODE: Record<string, Interruption> = {
  CANCELLED: "cancelled",
  STALE: "lost",
  NOJOB: "lost",
};

/** Lower bounds on the server's deadlines for a delivery, as `performance.now()` values. */
export interface DeliveryBounds {
  /** Infinity if the job has no TIMEOUT. */
  readonly earliestTimeoutAt: number;
  readonly earliestExpiryAt: number;
}

/** The server counts whole milliseconds, so its TIMEOUT can end up to 1 ms early. */
export const getEarliestTimeout = (requestedAt: number, timeoutMs: number) =>
  timeoutMs ? requestedAt + timeoutMs - 1 : Infinity;

export const getRevocationReason = (error: Error | null): Interruption | undefined =>
  REASON_BY_CODE[getErrorCode(error)];

/**
 * JOB.TOUCH gets STALE both for an expired lease and for a TIMEOUT. It is a timeout if the TIMEOUT
 * may have passed at `now`, and the lease cannot have expired.
 */
export function getTouchRevocationReason(
  error: Error | null,
  { earliestTimeoutAt, earliestExpiryAt }: DeliveryBounds,
  now: number,
): Interruption | undefined {
  const isTimeout =
    getErrorCode(error) === "STALE" && earliestTimeoutAt <= now && now < earliestExpiryAt;
  return isTimeout ? "timeout" : getRevocationReason(error);
}
