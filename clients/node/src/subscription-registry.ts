import { Call, ignoreReply, sendCommand, type CallSender } from "./call";
import type { PushListener } from "./connection";
import { ServerError } from "./errors";
import { Subscription, type SubscribeOptions } from "./subscription";

/** The prefix of SUBSCRIBE in the command's name. */
export type CommandPrefix = "" | "P" | "S";
const PREFIX_BY_PUSH_KIND = new Map<string, CommandPrefix>([
  ["message", ""],
  ["pmessage", "P"],
  ["smessage", "S"],
]);

/** A channel, pattern or shard channel. */
export interface Channel {
  prefix: CommandPrefix;
  name: Buffer;
  subscriptions: Set<Subscription>;
}

const makeChannelKey = (prefix: CommandPrefix, name: Buffer) =>
  `${prefix}:${name.toString("latin1")}`;

/** Maps channels to subscriptions, and unsubscribes from a channel when its last one ends. */
export class SubscriptionRegistry implements PushListener {
  readonly #channels = new Map<string, Channel>();

  constructor(
    private readonly sender: CallSender,
    private readonly onPush?: (kind: string, params: unknown[]) => void,
  ) {}

  get isListening() {
    return this.#channels.size > 0 || !!this.onPush;
  }

  async addSubscription(
    prefix: CommandPrefix,
    names: string | readonly string[],
    options: SubscribeOptions,
  ) {
    const distinctNames = [...new Set([names].flat())].map((name) => Buffer.from(name));
    const channels = distinctNames.map((name) => {
      const key = makeChannelKey(prefix, name);
      const channel = this.#channels.get(key) ?? { prefix, name, subscriptions: new Set() };
      this.#channels.set(key, channel);
      return channel;
    });
    const subscription: Subscription = new Subscription(options, () =>
      this.#removeSubscription(subscription, channels),
    );
    for (const channel of channels) channel.subscriptions.add(subscription);
    try {
      await sendCommand(this.sender, `${prefix}SUBSCRIBE`, ...distinctNames);
    } catch (error) {
      subscription.end();
      throw error;
    }
    return subscription;
  }

  endAllSubscriptions() {
    for (const { subscriptions } of this.#channels.values())
      for (const subscription of subscriptions) subscription.end();
  }

  getChannels(): Channel[] {
    return [...this.#channels.values()];
  }

  resubscribeChannels(channels: Channel[]) {
    for (const { prefix, name, subscriptions } of channels) {
      const onReply = (error: Error | null) => {
        if (error instanceof ServerError)
          for (const subscription of subscriptions) subscription.end(error);
      };
      this.sender.send(new Call(`${prefix}SUBSCRIBE`, [name], onReply, false));
    }
  }

  deliverPush(kind: string, params: unknown[]) {
    const prefix = PREFIX_BY_PUSH_KIND.get(kind);
    if (prefix === undefined) return this.onPush && process.nextTick(this.onPush, kind, params);
    const [payload, name, pattern] = [...params].reverse() as [Buffer, Buffer, Buffer?];
    const message = { channel: name.toString(), payload, pattern: pattern?.toString() };
    const channel = this.#channels.get(makeChannelKey(prefix, pattern ?? name));
    for (const subscription of channel?.subscriptions ?? []) subscription.deliverMessage(message);
  }

  #removeSubscription(subscription: Subscription, channels: Channel[]) {
    for (const { prefix, name, subscriptions } of channels) {
      if (!subscriptions.delete(subscription) || subscriptions.size) continue;
      this.#channels.delete(makeChannelKey(prefix, name));
      this.sender.send(new Call(`${prefix}UNSUBSCRIBE`, [name], ignoreReply, false));
    }
  }
}
