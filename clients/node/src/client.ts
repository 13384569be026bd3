import { addAbortListener } from "node:events";
import type { ConnectionOptions } from "node:tls";
import { parseUrl } from "./address";
import { Call } from "./call";
import { validateCommand, validateTransaction, type Command } from "./command-validation";
import { CallCancelled, getErrorCode } from "./errors";
import { printError } from "./logging";
import { Producer } from "./producer";
import { Router } from "./router";
import type { SubscribeOptions, Subscription } from "./subscription";
import type { CommandPrefix } from "./subscription-registry";
import {
  BOOLEAN,
  checkArgumentCount,
  checkOptions,
  checkValue,
  describeValue,
  FUNCTION,
  makeNumberRule,
  makeRule,
  NAMES,
  SIGNAL,
  STRING,
  TIMEOUT,
} from "./validation";
import { toReply, type Argument, type Reply } from "./wire";

export interface ClientOptions {
  /** The milliseconds that a call waits for a connection. By default 30,000. */
  connectTimeout?: number;
  /**
   * The milliseconds that a sent call waits for its reply before it throws OutcomeUnknown. For a
   * blocking or long-running command, it applies to the PINGs that the client sends meanwhile.
   * 0 disables the timeout. By default the URL's `call-timeout`, or 30,000.
   */
  callTimeout?: number;
  /** For a troupes:// URL. */
  tls?: ConnectionOptions;
  /** Receives the errors that no call reports, such as a failed reconnect. By default logs them. */
  onError?: (error: Error) => void;
  /** Receives the pushes that are not pub/sub messages: those of CLIENT TRACKING and MONITOR. */
  onPush?: (kind: string, params: Reply[]) => void;
}

export interface CallOptions {
  /** Cancels the call, which throws CallCancelled unless the server has already executed it. */
  signal?: AbortSignal;
  /** Returns user data as strings instead of Buffers. */
  text?: boolean;
}

type Names = string | readonly string[];

const DEFAULT_CONNECT_TIMEOUT_MS = 30_000;
const DEFAULT_CALL_TIMEOUT_MS = 30_000;
const CLIENT_OPTIONS = {
  connectTimeout: makeNumberRule("a positive number of milliseconds", (value) => value > 0),
  callTimeout: TIMEOUT,
  tls: makeRule(
    "an object",
    (value) => typeof value === "object" && !!value && !Array.isArray(value),
  ),
  onError: FUNCTION,
  onPush: FUNCTION,
};
const CALL_OPTIONS = { signal: SIGNAL, text: BOOLEAN };
const SUBSCRIBE_OPTIONS = {
  backlog: makeNumberRule("a number of messages, 1 or more", (value) => value >= 1),
};

function createRouter(url: string | undefined, options: ClientOptions): Router {
  checkValue("Client", "url", url ?? "", STRING);
  checkOptions("Client", options, CLIENT_OPTIONS);
  const {
    connectTimeout = DEFAULT_CONNECT_TIMEOUT_MS,
    tls,
    onError = printError,
    onPush,
  } = options;
  const address = parseUrl(url, tls);
  return new Router(address, {
    connectTimeout,
    callTimeout:
      (options.callTimeout ?? address.callTimeout ?? DEFAULT_CALL_TIMEOUT_MS) || Infinity,
    onError,
    onPush: onPush && ((kind, params) => onPush(kind, toReply(params) as Reply[])),
  });
}

/**
 * Has one connection per shard, opened on demand. The calls of one tick are sent in one write, and
 * are executed in call order. An idle client does not keep the process alive.
 */
export class Client {
  #router: Router;
  #producer?: Producer;

  /** `url` defaults to TROUPE_URL, and then to troupe://127.0.0.1:6379. */
  constructor(url?: string, options?: ClientOptions);
  /** @internal */
  constructor(router: Router);
  constructor(url?: string | Router, options: ClientOptions = {}) {
    checkArgumentCount("Client", arguments.length, "url", "options");
    this.#router = url instanceof Router ? url : createRouter(url, options);
  }

  /** Runs any command. A subcommand is the first argument. */
  call<Result = Reply>(command: string, ...args: Argument[]): Promise<Result> {
    return this.#executeCall(() => {
      checkValue("call", "command", command, STRING);
      return validateCommand([command, ...args]);
    }, {});
  }

  /** `call`, with options. */
  send<Result = Reply>(command: Command, options: CallOptions = {}): Promise<Result> {
    return this.#executeCall(() => {
      const request = validateCommand(command);
      checkArgumentCount("send", arguments.length, "command", "options");
      checkOptions("send", options, CALL_OPTIONS);
      return request;
    }, options);
  }

  /**
   * Runs a command without keys on every shard, and returns the replies by shard name. The name is
   * empty for a server without shards.
   */
  async callEach<Result = Reply>(
    command: string,
    ...args: Argument[]
  ): Promise<Map<string, Result>> {
    checkValue("callEach", "command", command, STRING);
    const replies = await this.#router.callEach(...validateCommand([command, ...args]));
    return new Map(replies.map(([shard, reply]) => [shard, toReply(reply) as Result]));
  }

  /**
   * Runs the commands atomically. The reply of a command that fails is a ServerError. Returns null
   * if a watched key has changed.
   */
  transaction(commands: readonly Command[], options: CallOptions = {}): Promise<Reply[] | null> {
    return this.#executeCall(() => {
      const args = validateTransaction(commands);
      checkArgumentCount("transaction", arguments.length, "commands", "options");
      checkOptions("transaction", options, CALL_OPTIONS);
      return ["EXEC", args];
    }, options);
  }

  /** Calls `callback` with a client that watches `keys` on a dedicated connection. */
  async watch<Result>(
    keys: Names,
    callback: (watcher: Client) => Promise<Result>,
  ): Promise<Result> {
    checkValue("watch", "keys", keys, NAMES);
    checkValue("watch", "callback", callback, FUNCTION);
    checkArgumentCount("watch", arguments.length, "keys", "callback");
    const watcher = new Client(new Router(this.#router.address, this.#router.options));
    try {
      await watcher.call("WATCH", ...[keys].flat());
      return await callback(watcher);
    } finally {
      await watcher.close();
    }
  }

  subscribe(channels: Names, options: SubscribeOptions = {}): Promise<Subscription> {
    return this.#subscribe("", channels, options, arguments.length);
  }

  psubscribe(patterns: Names, options: SubscribeOptions = {}): Promise<Subscription> {
    return this.#subscribe("P", patterns, options, arguments.length);
  }

  ssubscribe(channels: Names, options: SubscribeOptions = {}): Promise<Subscription> {
    return this.#subscribe("S", channels, options, arguments.length);
  }

  /** Cancels the blocking calls, and waits up to 5 seconds for the others. */
  async close(): Promise<void> {
    checkArgumentCount("close", arguments.length);
    return this.#router.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal */
  get router() {
    return this.#router;
  }

  /** @internal */
  get producer() {
    return (this.#producer ??= new Producer(this.#router));
  }

  async #subscribe(
    prefix: CommandPrefix,
    names: Names,
    options: SubscribeOptions,
    argumentCount: number,
  ) {
    const caller = `${prefix.toLowerCase()}subscribe`;
    const parameter = prefix === "P" ? "patterns" : "channels";
    checkValue(caller, parameter, names, NAMES);
    if (NAMES.accepts(options))
      throw new TypeError(
        `${caller}: options must be an object, not ${describeValue(options)}; pass several ${parameter} as one array`,
      );
    checkArgumentCount(caller, argumentCount, parameter, "options");
    checkOptions(caller, options, SUBSCRIBE_OPTIONS);
    return this.#router.subscriptions.addSubscription(prefix, names, options);
  }

  /** `buildRequest` runs inside the promise, so that an invalid argument rejects the promise. */
  #executeCall<Result>(buildRequest: () => [string, unknown[]], options: CallOptions) {
    return new Promise<Result>((resolve, reject) => {
      const [command, args] = buildRequest();
      const { signal, text } = options;
      const makeCancelledError = () =>
        new CallCancelled("the call was cancelled", { cause: signal?.reason });
      if (signal?.aborted) throw makeCancelledError();
      const onReply = (error: Error | null, result: unknown) => {
        abortListener?.[Symbol.dispose]();
        if (error) reject(getErrorCode(error) === "ABORTED" ? makeCancelledError() : error);
        else resolve(toReply(result, text) as Result);
      };
      const call = new Call(command, args, onReply, command === "EXEC" ? false : undefined);
      const abortListener = signal && addAbortListener(signal, () => this.#router.cancelCall(call));
      this.#router.send(call);
    });
  }
}

/** @internal */
export const CLIENT = makeRule("a Client", (value) => value instanceof Client);
