import { Call, ignoreReply } from "./call";
import type { CommandTable } from "./command-table";
import type { Connection } from "./connection";

const MAX_TICK_MS = 1000;
const MIN_TICKS_PER_TIMEOUT = 5;

/** The reason for closing a connection on which a call has timed out. */
export class CallTimeoutError extends Error {
  readonly #expiredCalls: Set<Call>;

  constructor(expiredCalls: Call[], timeoutMs: number) {
    super(`the server exceeded the call timeout of ${timeoutMs} ms`);
    this.#expiredCalls = new Set(expiredCalls);
  }

  hasExpired(call: Call) {
    return this.#expiredCalls.has(call);
  }
}

/**
 * Closes a connection when a call on it has made no progress for `timeoutMs`. A call that may wait
 * indefinitely has no timeout: the monitor sends PINGs meanwhile, and those can time out.
 * It counts timer ticks instead of reading a clock, so a stall of this process counts as one tick.
 */
export class CallTimeoutMonitor {
  readonly #tickMs: number;
  readonly #timer: NodeJS.Timeout;
  #pingCall?: Call;

  constructor(
    private readonly connection: Connection,
    private readonly commands: CommandTable,
    private readonly timeoutMs: number,
  ) {
    this.#tickMs = Math.ceil(Math.min(timeoutMs / MIN_TICKS_PER_TIMEOUT, MAX_TICK_MS));
    this.#timer = setInterval(() => this.#checkCalls(), this.#tickMs).unref();
  }

  stop() {
    clearInterval(this.#timer);
  }

  #checkCalls() {
    const { connection, timeoutMs } = this;
    if (connection.isDraining) return this.stop(); // Draining has a timeout of its own.
    const progressOffset = connection.takeProgressOffset();
    const expiredCalls: Call[] = [];
    const blockedCalls: Call[] = [];
    for (const call of connection.calls.values()) {
      const isNew = call.idleMs < 0;
      call.idleMs = isNew || call.endOffset > progressOffset ? 0 : call.idleMs + this.#tickMs;
      if (call.idleMs < timeoutMs / 2) continue;
      if (this.commands.mayWaitIndefinitely(call)) blockedCalls.push(call);
      else if (call.idleMs >= timeoutMs) expiredCalls.push(call);
    }
    if (expiredCalls.length) {
      const isUnresponsive = expiredCalls.includes(this.#pingCall!);
      const failedCalls = isUnresponsive ? [...expiredCalls, ...blockedCalls] : expiredCalls;
      connection.close(new CallTimeoutError(failedCalls, timeoutMs));
    } else if (blockedCalls.length && !connection.calls.has(this.#pingCall?.id ?? -1)) {
      for (const call of blockedCalls) call.idleMs = 0; // Delays the next PING.
      connection.send((this.#pingCall = new Call("PING", [], ignoreReply, false)));
    }
  }
}
