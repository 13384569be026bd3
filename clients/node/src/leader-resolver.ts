import { formatNode, type Node } from "./address";
import { sendCommand } from "./call";
import { fetchCommandProperties, logIn, ServerTooOldError } from "./connect";
import { Connection, type PushListener } from "./connection";
import { getErrorCode, ServerError } from "./errors";
import { HelloReply } from "./hello-reply";
import { getBackoffMs, isTransientError } from "./retry-policy";
import type { RoutingContext } from "./routing-context";

const MAX_HANDSHAKE_TIMEOUT_MS = 10_000;
/** The initial timeout if there are several nodes, any of which may be unresponsive. */
const MIN_HANDSHAKE_TIMEOUT_MS = 2000;
const HANDSHAKE_TIMEOUT_STEP_MS = 500;
const MAX_BACKOFF_MS = 2000;
const MAX_MULTI_NODE_BACKOFF_MS = 500;

/** Returns undefined if the user has no permission for HELLO. */
async function fetchHelloReply(connection: Connection): Promise<HelloReply | undefined> {
  try {
    return new HelloReply(await sendCommand(connection, "HELLO"));
  } catch (error) {
    if (!(error instanceof ServerError) || isTransientError(error)) throw error;
  }
}

function isPermanentError(error: Error, connection?: Connection): boolean {
  if (error instanceof ServerError) return !isTransientError(error);
  return error instanceof ServerTooOldError || !!connection?.hasPermanentTlsError;
}

/** Connects a session to its shard's leader, or to the server if that is in no replica group. */
export class LeaderResolver {
  /** The latest reply. Undefined if the node rejected HELLO. */
  helloReply?: HelloReply;
  lastErrorMessage = "no reply from the server";
  failureCount = 0;
  /** The connection whose handshake is in progress. */
  pendingConnection?: Connection;

  constructor(
    private readonly context: RoutingContext,
    private readonly pushListener: PushListener,
    /** Defaults to the shard of the first node that replies. */
    public shard?: string,
  ) {}

  get hasAlternativeNodes() {
    return this.context.address.nodes.length > 1 || this.context.topology.nodesByShard.size > 0;
  }

  /** Counts a failure, and returns the delay before the next attempt. */
  advanceBackoff() {
    const maxMs = this.hasAlternativeNodes ? MAX_MULTI_NODE_BACKOFF_MS : MAX_BACKOFF_MS;
    return getBackoffMs(this.failureCount++, maxMs);
  }

  /** Yields each node once. Reads the topology at each step, because a handshake can update it. */
  *iterateCandidates(): Generator<Node> {
    const { topology, address } = this.context;
    for (const visited = new Set<string>(); !this.context.isClosed;) {
      const nodes = [...(topology.nodesByShard.get(this.shard) ?? []), ...address.nodes];
      const node = nodes.find((candidate) => !visited.has(formatNode(candidate)));
      if (!node) return;
      visited.add(formatNode(node));
      yield node;
    }
  }

  /** Tries each node. If all fail, throws any permanent error, such as a wrong password. */
  async connectToLeader(): Promise<Connection | undefined> {
    const multiNodeTimeoutMs = Math.min(
      MIN_HANDSHAKE_TIMEOUT_MS + HANDSHAKE_TIMEOUT_STEP_MS * this.failureCount,
      MAX_HANDSHAKE_TIMEOUT_MS,
    );
    const messages = [];
    let permanentError: Error | undefined;
    for (const node of this.iterateCandidates()) {
      const timeoutMs = this.hasAlternativeNodes ? multiNodeTimeoutMs : MAX_HANDSHAKE_TIMEOUT_MS;
      // The message omits `timeoutMs`, which varies, so that a session logs it only once.
      const onTimeout = () => this.pendingConnection?.close(new Error("the handshake timed out"));
      const timer = setTimeout(onTimeout, timeoutMs);
      try {
        const connection = new Connection(node, this.context.address.tls, this.pushListener);
        this.pendingConnection = connection;
        await this.#runHandshake(connection);
        if (connection.closeReason) throw connection.closeReason;
        return connection;
      } catch (thrown) {
        const error = thrown as NodeJS.ErrnoException;
        if (isPermanentError(error, this.pendingConnection)) permanentError = error;
        this.pendingConnection?.close(error);
        const message = error.message.trim() || String(error.code);
        messages.push(this.hasAlternativeNodes ? `${formatNode(node)}: ${message}` : message);
        this.lastErrorMessage = messages.sort().join("; ");
      } finally {
        clearTimeout(timer);
        this.pendingConnection = undefined;
      }
    }
    if (permanentError) throw permanentError;
  }

  /** Records `reply` in the topology. Returns the reason, if calls must not go to its node. */
  getRejectionReason(reply: HelloReply): string | undefined {
    this.helloReply = reply;
    if (!reply.isInReplicaGroup) {
      if (this.shard) return `the node is not in replica group ${this.shard}`;
      return reply.isLeader || !this.hasAlternativeNodes ? undefined : "the node is a replica";
    }
    this.shard ??= reply.shard;
    if (!reply.shards.some(({ name }) => name === this.shard))
      return this.shard
        ? `the node lists no shard ${this.shard}`
        : "the node has not joined its replica group";
    this.context.topology.mergeHelloReply(reply);
    if (reply.shard !== this.shard) return `the node is not in shard ${this.shard}`;
    return reply.isLeader ? undefined : "the node is not the leader";
  }

  async #runHandshake(connection: Connection) {
    const { context } = this;
    const login = logIn(connection, context.address);
    // Pipelined after AUTH, and awaited only after a later reply, so it adds no round trip.
    const properties = fetchCommandProperties(connection, context.commands);
    properties.catch(() => {});
    await login;
    this.helloReply = undefined;
    const helloReply = !context.address.isDirect && (await fetchHelloReply(connection));
    if (helloReply) {
      await properties;
      const rejectionReason = this.getRejectionReason(helloReply);
      if (context.canStartRouting) context.startRouting();
      if (rejectionReason) throw new Error(rejectionReason);
    }
    // Sent last, because a node that is not serving delays its reply to PING.
    await sendCommand(connection, "PING").catch((error: unknown) => {
      const code = getErrorCode(error);
      const isDown = this.hasAlternativeNodes && (code === "CLUSTERDOWN" || code === "MASTERDOWN");
      // With any other error reply the connection is used, and the calls get that error.
      if (isDown || !code || code === "LOADING") throw error;
    });
    await properties;
  }
}
