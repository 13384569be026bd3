import { formatNode } from "./address";
import { Call, ignoreReply, sendCommand, toKeyword } from "./call";
import { CallTimeoutError, CallTimeoutMonitor } from "./call-timeouts";
import { fetchCommandProperties } from "./connect";
import type { Connection, PushListener } from "./connection";
import { CallCancelled, ConnectionFailed, getErrorCode, ServerError } from "./errors";
import { LeaderMonitor } from "./leader-monitor";
import { LeaderResolver } from "./leader-resolver";
import { PendingCallQueue } from "./pending-call-queue";
import { getRejectionCode } from "./rejection-codes";
import { MAX_SEND_COUNT } from "./retry-policy";
import type { RoutingContext } from "./routing-context";
import { WatchState } from "./watch-state";

/** Timeouts for the remaining replies of the previous leader during a failover. */
const DRAIN_TIMEOUT_MS = 10_000;
const UNRESPONSIVE_DRAIN_TIMEOUT_MS = 1000;
/** A failover sooner than this after connecting counts as a failed connection attempt. */
const STABLE_CONNECTION_MS = 5000;

/** The operations that involve a session's sibling sessions. */
export interface SessionOwner extends RoutingContext {
  readonly subscriptions: PushListener;
  /** Follows a MOVED. Returns false if `slot` has no known owner, or `source` is its owner. */
  redirectCall(call: Call, slot: number, source: Session): boolean;
  /** Whether `session` must stay connected while it has no calls. */
  expectsPushes(session: Session): boolean;
  restoreSubscriptions(session: Session): void;
}

/**
 * The calls to one server or shard, across reconnects and failovers.
 *
 * Invariant: an unfinished call is in `#connection.calls` or in `pendingCalls`, which is empty
 * while there is a connection that is not draining.
 */
export class Session {
  readonly watchState = new WatchState();
  readonly pendingCalls: PendingCallQueue;
  readonly #owner: SessionOwner;
  readonly #resolver: LeaderResolver;
  #connection?: Connection;
  #connectedAt = 0;
  #connectTimer?: NodeJS.Timeout;
  #drainTimer?: NodeJS.Timeout;
  #leaderMonitor?: LeaderMonitor;
  #timeoutMonitor?: CallTimeoutMonitor;
  #lastSequenceNumber = 0;
  #reportedErrorMessage?: string;

  constructor(owner: SessionOwner, shard?: string) {
    this.#owner = owner;
    this.#resolver = new LeaderResolver(owner, owner.subscriptions, shard);
    this.pendingCalls = new PendingCallQueue(owner.commands, owner.options.connectTimeout, () =>
      this.#makeConnectError(),
    );
  }

  get shard() {
    return this.#resolver.shard;
  }

  get isBusy() {
    return this.#getUnfinishedCalls().some((call) => call.onComplete !== ignoreReply);
  }

  send(call: Call) {
    call.sequenceNumber = ++this.#lastSequenceNumber;
    if (call.command === "AUTH" || call.command === "SELECT") this.#updateAddressOnSuccess(call);
    if (this.#connection?.isDraining === false)
      return this.watchState.sendCall(call, this.#connection);
    if (this.#owner.isClosed) return call.onComplete(new ConnectionFailed("the client is closed"));
    this.pendingCalls.addCall(call);
    this.#scheduleConnect(0);
  }

  cancelCall(call: Call) {
    if (this.pendingCalls.calls.has(call)) {
      this.pendingCalls.failCall(call, new CallCancelled("the call was cancelled"));
    } else if (this.#connection?.calls.get(call.id) === call && !call.isCancelling) {
      call.isCancelling = true;
      this.#connection.send(new Call("CANCEL", [call.id], ignoreReply, false));
    }
  }

  /** Waits until the server has started the calls made so far, then cancels those that block. */
  async drainCalls() {
    await sendCommand(this, "PING").catch(() => {});
    for (const call of this.#getUnfinishedCalls())
      if (this.#owner.commands.mayWaitIndefinitely(call)) this.cancelCall(call);
  }

  abort() {
    const error = new ConnectionFailed("the client is closed");
    clearTimeout(this.#connectTimer);
    (this.#connection ?? this.#resolver.pendingConnection)?.close(error);
    this.pendingCalls.failAllCalls(error);
  }

  #getUnfinishedCalls(): Call[] {
    return [...(this.#connection?.calls.values() ?? []), ...this.pendingCalls.calls.keys()];
  }

  /** Makes later connections restore the effect of an AUTH or SELECT. */
  #updateAddressOnSuccess(call: Call) {
    const { onComplete, command, args } = call;
    const earlierCalls = this.#getUnfinishedCalls();
    call.isIdempotent ??= true; // The command table is empty before authentication.
    call.onComplete = (error, result) => {
      if (!error) {
        // A resend would run as the new user, or in the new database.
        for (const earlierCall of earlierCalls) earlierCall.isIdempotent = false;
        this.pendingCalls.recordExecution(call);
        const change =
          command === "AUTH" ? { credentials: args } : { database: +toKeyword(args[0]) };
        this.#owner.address = { ...this.#owner.address, ...change };
        this.#fetchMissingProperties();
      }
      onComplete(error, result);
    };
  }

  /** For a connection whose handshake got NOAUTH. */
  #fetchMissingProperties() {
    const connection = this.#connection;
    const { commands } = this.#owner;
    if (connection && !commands.isLoaded)
      fetchCommandProperties(connection, commands).catch((error: Error) => connection.close(error));
  }

  #makeConnectError() {
    const target = this.shard
      ? `shard ${this.shard}`
      : this.#owner.address.nodes.map(formatNode).join();
    return new ConnectionFailed(`cannot connect to ${target}: ${this.#resolver.lastErrorMessage}`);
  }

  #onSlowPathReply(connection: Connection, call: Call, error: Error | null, result: unknown) {
    const isAborted = getErrorCode(error) === "ABORTED" && !call.isCancelling;
    if (this.#shouldRetryRejection(getRejectionCode(error, result))) {
      this.#retryRejectedCall(call, error as ServerError);
    } else if (isAborted && connection.isDraining && this.#owner.commands.isBlocking(call)) {
      call.sendCount--;
      this.pendingCalls.addCall(call);
    } else if (!(connection.isDraining && this.pendingCalls.deferReply(call, error, result))) {
      call.onComplete(error, result);
    }
    if (connection.isDraining && !connection.calls.size)
      connection.close(new Error(this.#resolver.lastErrorMessage));
  }

  #shouldRetryRejection(code: string | undefined) {
    const { helloReply, hasAlternativeNodes } = this.#resolver;
    const isSingleNode = this.#owner.address.isDirect || (helloReply && !hasAlternativeNodes);
    return isSingleNode ? code === "LOADING" : code !== undefined;
  }

  #retryRejectedCall(call: Call, error: ServerError) {
    call.sendCount--;
    if (call.isCancelling)
      return this.pendingCalls.failCall(call, new CallCancelled("the call was cancelled"));
    if (error.code === "MOVED" && this.#owner.redirectCall(call, parseInt(error.detail), this))
      return;
    this.watchState.onCallRejected(call);
    this.pendingCalls.addRejectedCall(call, error, this.#isConnectionStable);
    this.#startFailover(error.message, false);
  }

  get #isConnectionStable() {
    return performance.now() - this.#connectedAt >= STABLE_CONNECTION_MS;
  }

  /** Stops sending on the connection, and closes it once its calls have their replies. */
  #startFailover(reason: string, isUnresponsive: boolean) {
    const connection = this.#connection;
    if (!connection || connection.isDraining) return;
    connection.isDraining = true;
    this.#resolver.lastErrorMessage = reason;
    for (const call of [...connection.calls.values()])
      if (this.#owner.commands.isBlocking(call))
        connection.send(new Call("CANCEL", [call.id], ignoreReply, false));
    const timeoutMs = isUnresponsive ? UNRESPONSIVE_DRAIN_TIMEOUT_MS : DRAIN_TIMEOUT_MS;
    const closeConnection = () => connection.close(new Error(reason));
    this.#drainTimer = setTimeout(closeConnection, connection.calls.size ? timeoutMs : 0);
  }

  #onConnectionClosed(reason: Error, unansweredCalls: Call[]) {
    if (this.#isConnectionStable || !this.#connection?.isDraining) this.#resolver.failureCount = 0;
    clearTimeout(this.#drainTimer);
    this.#leaderMonitor?.stop();
    this.#timeoutMonitor?.stop();
    this.#connection = undefined;
    this.#resolver.lastErrorMessage = reason.message;
    this.watchState.onConnectionLost();
    const nonRetryableCalls = [];
    const timeoutError = reason instanceof CallTimeoutError ? reason : undefined;
    for (const call of unansweredCalls) {
      if (timeoutError?.hasExpired(call) || !this.#canResend(call)) nonRetryableCalls.push(call);
      else if (timeoutError)
        this.pendingCalls.addCallAfterTimeout(call, timeoutError, this.#owner.options.callTimeout);
      else this.pendingCalls.addCall(call);
    }
    this.#scheduleConnect(this.#resolver.advanceBackoff());
    for (const call of nonRetryableCalls) this.pendingCalls.failCall(call, reason);
  }

  #canResend(call: Call) {
    if (call.isCancelling || call.sendCount >= MAX_SEND_COUNT) return false;
    const { commands } = this.#owner;
    // Without a command table, `flushCalls` decides after the next handshake.
    return commands.isLoaded ? commands.isIdempotent(call) : call.isIdempotent !== false;
  }

  get #needsConnection() {
    if (this.#owner.isClosed) return false;
    return this.pendingCalls.calls.size > 0 || this.#owner.expectsPushes(this);
  }

  #scheduleConnect(delayMs: number) {
    if (this.#needsConnection && !this.#connection)
      this.#connectTimer ??= setTimeout(() => void this.#connect(), delayMs);
  }

  async #connect() {
    let connection;
    try {
      if (this.#needsConnection) connection = await this.#resolver.connectToLeader();
    } catch (error) {
      if (this.pendingCalls.calls.size)
        this.#reportedErrorMessage = this.#resolver.lastErrorMessage;
      this.pendingCalls.failAllCalls(
        error instanceof ServerError ? error : this.#makeConnectError(),
      );
    }
    this.#connectTimer = undefined;
    if (connection) return this.#attachConnection(connection);
    if (this.#needsConnection && this.#resolver.lastErrorMessage !== this.#reportedErrorMessage)
      process.nextTick(this.#owner.options.onError, this.#makeConnectError());
    this.#reportedErrorMessage = this.#resolver.lastErrorMessage;
    this.#scheduleConnect(this.#resolver.advanceBackoff());
  }

  #attachConnection(connection: Connection) {
    const owner = this.#owner;
    if (owner.isClosed) return connection.close(new ConnectionFailed("the client is closed"));
    connection.onClosed = (reason, calls) => this.#onConnectionClosed(reason, calls);
    connection.onSlowPathReply = (...reply) => this.#onSlowPathReply(connection, ...reply);
    this.#connection = connection;
    this.#connectedAt = performance.now();
    this.#reportedErrorMessage = undefined;
    const startFailover = this.#startFailover.bind(this);
    if (!owner.address.isDirect)
      this.#leaderMonitor = new LeaderMonitor(owner, this.#resolver, connection, startFailover);
    const { callTimeout } = owner.options;
    if (callTimeout < Infinity)
      this.#timeoutMonitor = new CallTimeoutMonitor(connection, owner.commands, callTimeout);
    owner.restoreSubscriptions(this);
    this.pendingCalls.flushCalls((call) => this.watchState.sendCall(call, connection));
  }
}
