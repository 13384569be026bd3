// Which errors are retried, how often, and after what delay.

import { getErrorCode, OutcomeUnknown } from "./errors";

/** Bounds the resends of a call that itself causes the connection to close. */
export const MAX_SEND_COUNT = 8;
/** The delay before a worker retries a failed call. */
export const RETRY_DELAY_MS = 500;

const INITIAL_BACKOFF_MS = 50;
const TRANSIENT_CODES = ["LOADING", "BUSY", "CLUSTERDOWN", "MASTERDOWN", "READONLY"];

/** Exponential, with jitter so that the clients of a restarted server do not reconnect together. */
export const getBackoffMs = (failureCount: number, maxMs: number) =>
  (Math.min(INITIAL_BACKOFF_MS * 2 ** failureCount, maxMs) * (1 + Math.random())) / 2;

export const isTransientError = (error: unknown) => TRANSIENT_CODES.includes(getErrorCode(error));

/** Whether a worker's call can succeed later. MISCONF means that the server's disk is full. */
export const isRetryableError = (error: Error) =>
  error instanceof OutcomeUnknown || isTransientError(error) || getErrorCode(error) === "MISCONF";
