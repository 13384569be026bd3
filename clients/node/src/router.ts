import type { Address } from "./address";
import { Call, ignoreReply, sendCommand } from "./call";
import { CommandTable } from "./command-table";
import { ServerError } from "./errors";
import type { RouterOptions } from "./routing-context";
import { Session, type SessionOwner } from "./session";
import { getKeySlot } from "./slots";
import { SubscriptionRegistry, type Channel } from "./subscription-registry";
import { Topology } from "./topology";

export const CLOSE_TIMEOUT_MS = 5000;

const makeCrossShardWatchError = () =>
  new ServerError("CROSSSLOT", "the watched keys and this call are on different shards");

const makeAmbiguousShardError = (command: string) =>
  new TypeError(
    `${command} has no key and would reach only one of several shards: ` +
      "use callEach() for all of them, or ?shard=NAME in the URL for one",
  );

/** Selects each call's session. Until there is a slot map, all calls go to the default session. */
export class Router implements SessionOwner {
  readonly topology = new Topology();
  readonly commands = new CommandTable();
  readonly subscriptions: SubscriptionRegistry;
  isClosed = false;
  /** Receives the commands without keys. */
  readonly #defaultSession: Session;
  readonly #otherSessions = new Map<string, Session>();
  #isRouting = false;
  /** The session that has an active WATCH. */
  #watchSession?: Session;

  constructor(
    public address: Address,
    readonly options: RouterOptions,
  ) {
    this.subscriptions = new SubscriptionRegistry(this, options.onPush);
    this.#defaultSession = new Session(this, address.shard);
  }

  send(call: Call) {
    if (!this.#isRouting) return this.#defaultSession.send(call);
    const { command, args } = call;
    const key = this.commands.findFirstKey(command, args);
    const shardCommand = key === undefined && this.commands.findShardScopedCommand(command, args);
    if (shardCommand && this.topology.shardCount > 1 && !this.address.shard)
      return call.onComplete(makeAmbiguousShardError(shardCommand));
    let session = key === undefined ? this.#defaultSession : this.#getSlotSession(getKeySlot(key));
    if (command === "WATCH") {
      if ((this.#watchSession ??= session) !== session)
        return call.onComplete(makeCrossShardWatchError());
    } else if (command === "EXEC" || command === "UNWATCH") {
      session = this.#watchSession ?? session;
      this.#watchSession = undefined;
    } else if (command === "AUTH") {
      for (const otherSession of this.#getSessionPerShard())
        if (otherSession !== session) otherSession.send(new Call(command, args, ignoreReply, true));
    }
    session.send(call);
  }

  /** `call` completes with its ordinary reply if the server sends that before it reads CANCEL. */
  cancelCall(call: Call) {
    for (const session of this.#getExistingSessions()) session.cancelCall(call);
  }

  async callEach(command: string, args: unknown[]): Promise<[string, unknown][]> {
    // Waits for the handshake, which provides the slot map.
    await sendCommand(this, "PING").catch((error: unknown) => {
      if (!(error instanceof ServerError)) throw error;
    });
    // Every shard would redirect the call to the key's owner, which would execute it repeatedly.
    if (this.#isRouting && this.commands.findFirstKey(command, args) !== undefined)
      throw new TypeError(`callEach: ${command} has a key, so use call()`);
    return Promise.all(
      this.#getSessionPerShard().map(async (session) => [
        session.shard ?? "",
        await sendCommand(session, command, ...args),
      ]),
    );
  }

  /** Cancels the blocking calls, and waits up to `timeoutMs` for the others. */
  async close(timeoutMs = CLOSE_TIMEOUT_MS) {
    const timer = setTimeout(() => this.#abort(), timeoutMs);
    for (;;) {
      const busySessions = this.#getExistingSessions().filter((session) => session.isBusy);
      if (!busySessions.length) break;
      await Promise.all(busySessions.map((session) => session.drainCalls()));
    }
    clearTimeout(timer);
    this.#abort();
  }

  get canStartRouting() {
    return this.topology.slotOwners.length > 0 && !!this.#defaultSession.shard && !this.#isRouting;
  }

  startRouting() {
    const session = this.#defaultSession;
    this.#isRouting = true;
    this.#watchSession = session.watchState.isActive ? session : undefined;
    for (const call of session.pendingCalls.takeUnsentCalls()) this.send(call);
  }

  redirectCall(call: Call, slot: number, source: Session): boolean {
    if (!this.#isRouting || !this.topology.slotOwners[slot]) return false;
    const target = this.#getSlotSession(slot);
    if (target === source) return false;
    if (call.dependsOnWatch) call.onComplete(makeCrossShardWatchError());
    else target.send(call);
    return true;
  }

  expectsPushes(session: Session): boolean {
    return !!this.options.onPush || this.#getSessionChannels(session).length > 0;
  }

  restoreSubscriptions(session: Session) {
    this.subscriptions.resubscribeChannels(this.#getSessionChannels(session));
  }

  #getSessionChannels(session: Session): Channel[] {
    const getSession = ({ prefix, name }: Channel) =>
      this.#isRouting && prefix === "S"
        ? this.#getSlotSession(getKeySlot(name))
        : this.#defaultSession;
    return this.subscriptions.getChannels().filter((channel) => getSession(channel) === session);
  }

  #abort() {
    this.isClosed = true;
    this.subscriptions.endAllSubscriptions();
    for (const session of this.#getExistingSessions()) session.abort();
  }

  #getSlotSession(slot: number): Session {
    return this.#getOrCreateSession(this.topology.slotOwners[slot]);
  }

  #getOrCreateSession(shard?: string): Session {
    if (!shard || shard === this.#defaultSession.shard) return this.#defaultSession;
    if (!this.#otherSessions.has(shard)) this.#otherSessions.set(shard, new Session(this, shard));
    return this.#otherSessions.get(shard)!;
  }

  /** Creates the missing sessions. */
  #getSessionPerShard(): Session[] {
    if (!this.#isRouting) return [this.#defaultSession];
    const shards = [...new Set(this.topology.slotOwners)].filter(Boolean).sort();
    return shards.map((shard) => this.#getOrCreateSession(shard));
  }

  #getExistingSessions(): Session[] {
    return [this.#defaultSession, ...this.#otherSessions.values()];
  }
}
