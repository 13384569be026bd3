import { CLIENT, type Client } from "./client";
import {
  buildAddArguments,
  checkJobOptions,
  findOptionConflict,
  type JobOptions,
} from "./job-options";
import { encodeValue } from "./payload";
import {
  checkArgumentCount,
  checkOptions,
  checkValue,
  IDENTIFIER,
  makeNumberRule,
  makeRule,
  SIGNAL,
  STRING,
} from "./validation";
import type { Reply } from "./wire";

export type JobState =
  "blocked" | "delayed" | "ready" | "active" | "done" | "dead" | "cancelled" | "expired";

/** A job's record on the server. */
export interface JobInfo {
  id: string;
  state: JobState;
  payload: Buffer;
  attempts: number;
  result: Buffer | null;
  progress: Buffer | null;
  /** The last ten, oldest first. */
  errors: string[];
  /** The whole reply to JOB.GET. */
  fields: Map<string, Reply>;
}

export type QueueStats = Record<JobState, number> & Record<string, Reply>;

const PAYLOADS = makeRule(
  "an array or another iterable of payloads",
  (value) =>
    typeof value === "object" && !!value && Symbol.iterator in value && !ArrayBuffer.isView(value),
);
// A negative timeout is a deadline that has passed.
const WAIT_OPTIONS = {
  timeout: makeNumberRule("a number of milliseconds", (value) => !Number.isNaN(value)),
  signal: SIGNAL,
};

function checkIdArgument(caller: string, id: unknown, argumentCount: number) {
  checkValue(caller, "id", id, IDENTIFIER);
  checkArgumentCount(caller, argumentCount, "id");
}

function parseJobInfo(fields: Map<string, Reply> | null): JobInfo | null {
  if (!fields) return null;
  const { id, state, payload, attempts, result, progress, errors } = Object.fromEntries(
    fields,
  ) as unknown as JobInfo;
  const textFields = {
    id: String(id),
    state: String(state) as JobState,
    errors: errors.map(String),
  };
  return { ...textFields, payload, attempts, result, progress, fields };
}

/** A payload is bytes, text, or anything else as JSON. An add's options override `defaults`. */
export class Queue<Payload = unknown> {
  readonly #client: Client;
  readonly #defaults: JobOptions;
  readonly #defaultArguments: unknown[];
  /** Reported only by an add, because the options of the add may resolve the conflict. */
  readonly #defaultConflict?: string;

  constructor(
    client: Client,
    readonly name: string,
    defaults: JobOptions = {},
  ) {
    checkValue("Queue", "client", client, CLIENT);
    checkValue("Queue", "name", name, STRING);
    checkJobOptions("Queue", defaults);
    checkArgumentCount("Queue", arguments.length, "client", "name", "defaults");
    this.#client = client;
    this.#defaults = { ...defaults };
    this.#defaultArguments = buildAddArguments(defaults);
    this.#defaultConflict = findOptionConflict(defaults);
  }

  /** Returns the job's id. Idempotent: a resend after a lost reply creates no duplicate job. */
  async add(payload: Payload, options?: JobOptions): Promise<string> {
    checkArgumentCount("Queue.add", arguments.length, "payload", "options");
    return (await this.#addJobs("Queue.add", [payload], options))[0]!;
  }

  /** Pipelined, not atomic: if one add is rejected, the others still take effect. */
  async addMany(payloads: Iterable<Payload>, options?: JobOptions): Promise<string[]> {
    checkValue("Queue.addMany", "payloads", payloads, PAYLOADS);
    checkArgumentCount("Queue.addMany", arguments.length, "payloads", "options");
    return this.#addJobs("Queue.addMany", payloads, options);
  }

  async get(id: string): Promise<JobInfo | null> {
    checkIdArgument("Queue.get", id, arguments.length);
    return parseJobInfo(await this.#client.call("JOB.GET", this.name, id));
  }

  /** Returns the job once it is in a final state, or null after `timeout` milliseconds. */
  async wait(
    id: string,
    options: { timeout?: number; signal?: AbortSignal } = {},
  ): Promise<JobInfo | null> {
    checkValue("Queue.wait", "id", id, IDENTIFIER);
    checkOptions("Queue.wait", options, WAIT_OPTIONS);
    checkArgumentCount("Queue.wait", arguments.length, "id", "options");
    const { timeout = Infinity, signal } = options;
    const timeoutArgument = timeout === Infinity ? 0 : Math.max(1, Math.ceil(timeout));
    return parseJobInfo(
      await this.#client.send(["JOB.WAIT", this.name, id, timeoutArgument], { signal }),
    );
  }

  /** Returns the job's state, which stays "active" until its worker is notified. */
  async cancel(id: string): Promise<JobState> {
    checkIdArgument("Queue.cancel", id, arguments.length);
    return this.#client.send(["JOB.CANCEL", this.name, id], { text: true });
  }

  /** Requeues a dead, cancelled or expired job. Returns its new state. */
  async retry(id: string): Promise<JobState> {
    checkIdArgument("Queue.retry", id, arguments.length);
    return this.#client.send(["JOB.RETRY", this.name, id], { text: true });
  }

  async stats(): Promise<QueueStats> {
    checkArgumentCount("Queue.stats", arguments.length);
    const stats = await this.#client.call<Map<string, Reply>>("QUEUE.STATS", this.name);
    return Object.fromEntries(stats) as QueueStats;
  }

  #addJobs(caller: string, payloads: Iterable<Payload>, options?: JobOptions): Promise<string[]> {
    return new Promise((resolve, reject) => {
      if (options !== undefined) checkJobOptions(caller, options);
      const mergedOptions = options && { ...this.#defaults, ...options };
      const conflict = mergedOptions ? findOptionConflict(mergedOptions) : this.#defaultConflict;
      if (conflict) throw new TypeError(`${caller}: ${conflict}`);
      const args = mergedOptions ? buildAddArguments(mergedOptions) : this.#defaultArguments;
      const encodedPayloads = Array.from(payloads, (payload) =>
        encodeValue("the payload", payload),
      );
      const ids = new Array<string>(encodedPayloads.length);
      let remainingCount = encodedPayloads.length;
      if (!remainingCount) resolve(ids);
      encodedPayloads.forEach((payload, index) =>
        this.#client.producer.addJob(this.name, payload, args, (error, id) => {
          if (error) return reject(error);
          ids[index] = (id as Buffer).toString();
          if (!--remainingCount) resolve(ids);
        }),
      );
    });
  }
}
