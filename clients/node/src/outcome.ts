// Converts a handler's return value or exception to the command that settles its job.

import { inspect } from "node:util";
import type { ServerLimits } from "./command-table";
import { FatalError, RetryLater } from "./errors";
import { encodeValue } from "./payload";

export interface Outcome {
  command: string;
  /** The arguments after the queue, id and token. */
  args: unknown[];
}

export const RELEASE_OUTCOME: Outcome = { command: "JOB.RELEASE", args: [] };
const EMPTY_SUCCESS_OUTCOME: Outcome = { command: "JOB.ACK", args: [] };
const MAX_SUMMARY_LENGTH = 1000;
const MAX_CAUSE_DEPTH = 5;

/** Includes the chain of causes but no other properties, which may contain credentials. */
function formatError(error: unknown, depth = 0): string {
  if (!(error instanceof Error))
    return typeof error === "string" ? error : inspect(error, { depth: 0 });
  const trace = error.stack?.includes(error.message) ? error.stack : `${error}\n${error.stack}`;
  const includesCause = error.cause instanceof Error && depth < MAX_CAUSE_DEPTH;
  return includesCause ? `${trace}\nCaused by ${formatError(error.cause, depth + 1)}` : trace;
}

/** A handler can throw anything, including an object whose getters throw. */
function formatErrorSafely(error: unknown, { maxErrorBytes }: ServerLimits): string {
  try {
    // Counts characters. The server truncates the text to `maxErrorBytes` bytes.
    return formatError(error).slice(0, maxErrorBytes);
  } catch {
    return "an error that cannot be converted to text";
  }
}

/** Returns the message and the innermost stack frame, on one line. */
export function summarizeError(error: unknown, limits: ServerLimits): string {
  const [message = "", frame] = formatErrorSafely(error, limits).split(/\n +at /, 2);
  const location = frame ? ` at ${frame.split("\n", 1)[0]}` : "";
  return message.slice(0, MAX_SUMMARY_LENGTH) + location;
}

export function makeFailureOutcome(error: unknown, limits: ServerLimits): Outcome {
  const args = [formatErrorSafely(error, limits)];
  if (error instanceof FatalError) args.push("FATAL");
  if (error instanceof RetryLater) args.push("DELAY", String(Math.ceil(error.delay)));
  return { command: "JOB.FAIL", args };
}

/** `error` is the value that the handler threw after its interrupt, if it has ended. */
export function makeTimeoutOutcome(
  timeoutMs: number,
  limits: ServerLimits,
  error: unknown = "it is still running",
): Outcome {
  const {
    command,
    args: [trace, ...options],
  } = makeFailureOutcome(error, limits);
  const message = `the handler timed out (TIMEOUT ${timeoutMs} ms): ${trace as string}`;
  return { command, args: [message, ...options] };
}

export const makeLostResultOutcome = (reason: string): Outcome => ({
  command: "JOB.ACK",
  args: ["NORESULT", `the result is lost: ${reason}`],
});

/** Throws if `result` cannot be encoded, or exceeds `maxResultBytes`. */
export function makeSuccessOutcome(result: unknown, { maxResultBytes }: ServerLimits): Outcome {
  if (result === undefined) return EMPTY_SUCCESS_OUTCOME;
  const data = encodeValue("the result", result);
  // A UTF-16 code unit takes at most 3 bytes.
  const byteCount = data.length > maxResultBytes / 3 ? Buffer.byteLength(data) : 0;
  if (byteCount > maxResultBytes)
    throw new RangeError(`the result has ${byteCount} bytes, and the maximum is ${maxResultBytes}`);
  return { command: "JOB.ACK", args: ["RESULT", data] };
}
