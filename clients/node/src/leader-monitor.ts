import { formatNode } from "./address";
import { Call, sendCommand } from "./call";
import { logIn } from "./connect";
import { Connection, type PushListener } from "./connection";
import { HelloReply } from "./hello-reply";
import type { LeaderResolver } from "./leader-resolver";
import type { RoutingContext } from "./routing-context";

const CHECK_INTERVAL_MS = 1000;
const PROBE_TIMEOUT_MS = 2000;
const NULL_PUSH_LISTENER: PushListener = { deliverPush() {}, isListening: false };

/**
 * Detects that the connected node is no longer the leader, even if the connection is idle. It sends
 * HELLO periodically, and probes a peer node while that HELLO has no reply.
 */
export class LeaderMonitor {
  readonly #timer = setInterval(() => this.#checkLeader(), CHECK_INTERVAL_MS).unref();
  #isAwaitingReply = false;
  #probeConnection?: Connection;
  #probeCount = 0;

  constructor(
    private readonly context: RoutingContext,
    private readonly resolver: LeaderResolver,
    private readonly connection: Connection,
    private readonly startFailover: (reason: string, isUnresponsive: boolean) => void,
  ) {}

  stop() {
    clearInterval(this.#timer);
    this.#probeConnection?.close(new Error("the leader monitor was stopped"));
  }

  #checkLeader() {
    if (this.connection.isDraining || this.resolver.helloReply?.isInReplicaGroup === false)
      return this.stop();
    if (this.#isAwaitingReply) return void this.#probePeerNode().catch(() => {});
    this.#isAwaitingReply = true;
    this.connection.send(new Call("HELLO", [], this.#onHelloReply.bind(this), false));
  }

  #onHelloReply(error: Error | null, reply: unknown) {
    this.#isAwaitingReply = false;
    if (error) return;
    const rejectionReason = this.resolver.getRejectionReason(new HelloReply(reply));
    if (rejectionReason || this.context.canStartRouting)
      this.startFailover(rejectionReason ?? "the slot map was created", false);
  }

  async #probePeerNode() {
    const { shard, helloReply } = this.resolver;
    const leaderAddress = formatNode(this.connection.node);
    const peerNodes = [...this.resolver.iterateCandidates()].filter(
      (node) => formatNode(node) !== leaderAddress,
    );
    if (this.#probeConnection || !peerNodes.length || !helloReply) return;
    const peerNode = peerNodes[this.#probeCount++ % peerNodes.length]!;
    const probe = new Connection(peerNode, this.context.address.tls, NULL_PUSH_LISTENER);
    this.#probeConnection = probe;
    const timer = setTimeout(() => probe.close(new Error("the probe timed out")), PROBE_TIMEOUT_MS);
    try {
      await logIn(probe, this.context.address);
      const peerReply = new HelloReply(await sendCommand(probe, "HELLO"));
      if (!this.#isAwaitingReply || peerReply.getEpoch(shard) <= helloReply.getEpoch(shard)) return;
      this.context.topology.mergeHelloReply(peerReply);
      this.startFailover(`node ${leaderAddress} is unresponsive and no longer the leader`, true);
    } finally {
      clearTimeout(timer);
      probe.close(new Error("the probe has ended"));
      this.#probeConnection = undefined;
    }
  }
}
