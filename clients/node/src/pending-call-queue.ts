import { ignoreReply, type Call } from "./call";
import type { CommandTable } from "./command-table";
import { getErrorCode, OutcomeUnknown } from "./errors";

const EXPIRY_INTERVAL_MS = 100;

const sortCalls = (calls: Iterable<Call>) =>
  [...calls].sort((a, b) => a.sequenceNumber - b.sequenceNumber);

/**
 * The calls that wait for a connection. It preserves their order when a node has rejected a call
 * and executed later ones: a later read is resent, and a later write fails the rejected call.
 */
export class PendingCallQueue {
  /** Maps each call to its deadline. */
  readonly calls = new Map<Call, number>();
  #expiryTimer?: NodeJS.Timeout;
  #firstRejectedSequence = Infinity;
  #lastExecutedSequence = 0;

  constructor(
    private readonly commands: CommandTable,
    private readonly connectTimeout: number,
    private readonly makeConnectError: () => Error,
  ) {}

  addCall(call: Call, deadline = performance.now() + this.connectTimeout) {
    this.calls.set(call, deadline);
    this.#expiryTimer ??= setInterval(() => this.#failExpiredCalls(), EXPIRY_INTERVAL_MS).unref();
  }

  /** For a call whose connection was closed by another call's timeout. Keeps its elapsed time. */
  addCallAfterTimeout(call: Call, error: Error, timeoutMs: number) {
    const remainingMs = timeoutMs - (this.commands.mayWaitIndefinitely(call) ? 0 : call.idleMs);
    call.timeoutError = error;
    this.addCall(call, performance.now() + Math.min(remainingMs, this.connectTimeout));
  }

  /** Repeated rejections of `call` share one deadline, unless `resetsDeadline` is true. */
  addRejectedCall(call: Call, error: Error, resetsDeadline: boolean) {
    if (resetsDeadline || !call.retryDeadline)
      call.retryDeadline = performance.now() + this.connectTimeout;
    this.addCall(call, call.retryDeadline);
    // Later calls may overtake a blocking call, and a call that belongs to another shard.
    const mayBeOvertaken = this.commands.isBlocking(call) || getErrorCode(error) === "MOVED";
    call.rejectionError = mayBeOvertaken ? undefined : error;
    this.#firstRejectedSequence = Math.min(this.#firstRejectedSequence, call.sequenceNumber);
  }

  /** Returns true if `call` is a read that overtook a rejected call, and is queued to be resent. */
  deferReply(call: Call, error: Error | null, result: unknown): boolean {
    if (call.sequenceNumber < this.#firstRejectedSequence || call.onComplete === ignoreReply)
      return false;
    if (this.commands.mayWrite(call)) {
      if (!error) this.recordExecution(call);
      return false;
    }
    if (!this.commands.isIdempotent(call)) return false;
    call.deferredReply = [error, result];
    this.addCall(call);
    return true;
  }

  /** The rejected calls that precede `call` then fail instead of being resent out of order. */
  recordExecution(call: Call) {
    this.#lastExecutedSequence = Math.max(this.#lastExecutedSequence, call.sequenceNumber);
  }

  takeUnsentCalls(): Call[] {
    const unsentCalls = sortCalls(this.calls.keys()).filter((call) => !call.sendCount);
    for (const call of unsentCalls) {
      this.calls.delete(call);
      call.rejectionError = undefined;
    }
    return unsentCalls;
  }

  /** Empties the queue: passes each call to `sendCall` in order, or fails it. */
  flushCalls(sendCall: (call: Call) => void) {
    const calls = this.#takeAllCalls();
    this.#firstRejectedSequence = Infinity;
    const failures: [Call, Error][] = [];
    for (const call of calls) {
      if (call.sendCount && !this.commands.isIdempotent(call)) {
        failures.push([call, new Error("the call is not idempotent")]);
      } else if (call.rejectionError && call.sequenceNumber < this.#lastExecutedSequence) {
        failures.push([call, call.rejectionError]);
      } else {
        call.rejectionError = call.deferredReply = call.timeoutError = undefined;
        sendCall(call);
      }
    }
    for (const [call, error] of failures) this.failCall(call, error);
  }

  /** A call that has a deferred reply gets that reply instead of `error`. */
  failCall(call: Call, error: Error) {
    this.calls.delete(call);
    if (call.deferredReply) {
      if (!call.deferredReply[0]) this.recordExecution(call);
      return call.onComplete(...call.deferredReply);
    }
    const message = `the reply to ${call.command} was lost: ${error.message}`;
    call.onComplete(call.sendCount ? new OutcomeUnknown(message, { cause: error }) : error);
  }

  failAllCalls(error: Error) {
    for (const call of this.#takeAllCalls()) this.failCall(call, error);
  }

  #takeAllCalls(): Call[] {
    const calls = sortCalls(this.calls.keys());
    this.calls.clear();
    return calls;
  }

  #failExpiredCalls() {
    const now = performance.now();
    for (const [call, deadline] of this.calls)
      if (deadline < now) this.failCall(call, call.timeoutError ?? this.makeConnectError());
    if (this.calls.size) return;
    clearInterval(this.#expiryTimer);
    this.#expiryTimer = undefined;
  }
}
