import { SubscriptionOverflow } from "./errors";
import { Fifo } from "./fifo";
import { checkArgumentCount } from "./validation";

export interface Message {
  readonly channel: string;
  readonly payload: Buffer;
  readonly pattern?: string;
}

export interface SubscribeOptions {
  /** The maximum of unread messages, by default 100,000. More cause a SubscriptionOverflow. */
  backlog?: number;
}

/** Is restored after a reconnect. Messages published while disconnected are lost. */
export class Subscription implements AsyncIterable<Message> {
  readonly #unreadMessages = new Fifo<Message>();
  readonly #waitingReaders: (() => void)[] = [];
  readonly #backlog: number;
  #unsubscribe?: () => void;
  #error?: Error;

  /** @internal */
  constructor({ backlog = 100_000 }: SubscribeOptions, unsubscribe: () => void) {
    this.#backlog = backlog;
    this.#unsubscribe = unsubscribe;
  }

  /** Iteration ends after the messages that have already arrived. */
  close() {
    checkArgumentCount("Subscription.close", arguments.length);
    this.end();
  }

  /** Exiting the loop closes the subscription. */
  async *[Symbol.asyncIterator](): AsyncIterator<Message> {
    try {
      while (this.#unsubscribe || this.#unreadMessages.length) {
        if (this.#unreadMessages.length) yield this.#unreadMessages.shift()!;
        else await new Promise<void>((resolve) => this.#waitingReaders.push(resolve));
      }
      if (this.#error) throw this.#error;
    } finally {
      this.close();
    }
  }

  /** @internal */
  deliverMessage(message: Message) {
    if (this.#unreadMessages.length >= this.#backlog)
      return this.end(
        new SubscriptionOverflow(`the unread messages exceed the backlog of ${this.#backlog}`),
      );
    this.#unreadMessages.push(message);
    this.#waitingReaders.shift()?.();
  }

  /** @internal */
  end(error?: Error) {
    if (!this.#unsubscribe) return;
    this.#unsubscribe();
    this.#unsubscribe = undefined;
    this.#error = error;
    for (const resolve of this.#waitingReaders.splice(0)) resolve();
  }
}
