import { encodeRequest } from "./wire";

export type ReplyCallback = (error: Error | null, result?: unknown) => void;

let lastId = 0;

/** One request, from its creation until `onComplete` is called, which happens exactly once. */
export class Call {
  id = 0;
  frame!: Buffer;
  /** Excludes the sends that the server rejected without executing the call. */
  sendCount = 0;
  isCancelling = false;
  /** Orders the calls of a session. */
  sequenceNumber = 0;
  /** The offset of the end of `frame` in the connection's output. */
  endOffset = 0;
  /** Time without progress. Negative until the first tick of `CallTimeoutMonitor`. */
  idleMs = -1;
  // The fields below are only declared, so that an ordinary call allocates no memory for them.
  /** True for a transaction that was sent after a WATCH. */
  declare dependsOnWatch?: boolean;
  /** The time at which a rejected call is no longer retried. */
  declare retryDeadline?: number;
  /** The error that a rejected call fails with if a later write has been executed. */
  declare rejectionError?: Error;
  /** Set while the call waits for a connection because another call's timeout closed the last. */
  declare timeoutError?: Error;
  /** The reply to a read that overtook a rejected call. Used only if the read cannot be resent. */
  declare deferredReply?: [Error | null, unknown];

  constructor(
    readonly command: string,
    readonly args: readonly unknown[],
    public onComplete: ReplyCallback,
    /** If defined, overrides the command's properties. */
    public isIdempotent?: boolean,
  ) {
    this.assignNextId();
  }

  assignNextId() {
    this.id = lastId = (lastId + 1) & 0x3fffffff; // Stays within V8's small integer range.
    this.frame = encodeRequest(this.id, this.command, this.args);
  }
}

export interface CallSender {
  send(call: Call): void;
}

export const ignoreReply: ReplyCallback = () => {};

export function sendCommand(
  sender: CallSender,
  command: string,
  ...args: unknown[]
): Promise<unknown> {
  return new Promise((resolve, reject) =>
    sender.send(
      new Call(command, args, (error, result) => (error ? reject(error) : resolve(result))),
    ),
  );
}

/** Converts an argument to upper-case text, for case-insensitive comparison. */
export const toKeyword = (argument: unknown) =>
  String(argument instanceof Uint8Array ? Buffer.from(argument) : argument).toUpperCase();
