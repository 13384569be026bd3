import { toKeyword, type Call } from "./call";
import { toPlainValue } from "./wire";

/** An entry of the reply to COMMAND PROPERTIES. Indexes count the command's name as 0. */
interface CommandProperties {
  flags?: string[];
  first_key?: { index?: number; count_index?: number; keyword?: string };
  idempotent_with?: string[];
  options?: { index: number; value_counts?: Record<string, number> };
}

interface PropertiesReply {
  commands: Record<string, CommandProperties>;
  limits: { max_result_bytes: number; max_progress_bytes: number; max_error_bytes: number };
}

interface CommandEntry extends CommandProperties {
  name: string;
  flags: string[];
  isContainer: boolean;
}

export interface ServerLimits {
  readonly maxResultBytes: number;
  readonly maxProgressBytes: number;
  readonly maxErrorBytes: number;
}

type Arguments = readonly unknown[];
/** The arguments of EXEC. */
type Transaction = [name: string, ...args: unknown[]][];

/** Returns the index in `args` of the first option that is in `keywords`, or -1. */
function findOptionIndex({ options }: CommandEntry, args: Arguments, keywords: string[]): number {
  for (let index = (options?.index ?? 1) - 1; index < args.length;) {
    const keyword = toKeyword(args[index]);
    if (keywords.includes(keyword)) return index;
    index += 1 + (options?.value_counts?.[keyword] ?? 0);
  }
  return -1;
}

/** The latest reply to COMMAND PROPERTIES. A command that is not in it has no flags and no keys. */
export class CommandTable {
  limits: ServerLimits = {
    maxResultBytes: Infinity,
    maxProgressBytes: Infinity,
    maxErrorBytes: Infinity,
  };
  readonly #entries = new Map<string, CommandEntry>();

  get isLoaded() {
    return this.#entries.size > 0;
  }

  loadProperties(reply: unknown) {
    const { commands, limits } = toPlainValue(reply) as PropertiesReply;
    const entries = Object.entries(commands);
    this.limits = {
      maxResultBytes: limits.max_result_bytes,
      maxProgressBytes: limits.max_progress_bytes,
      maxErrorBytes: limits.max_error_bytes,
    };
    this.#entries.clear();
    for (const [name, { flags = [], first_key, idempotent_with, options }] of entries) {
      const isContainer = flags.includes("container");
      this.#entries.set(name, { name, flags, isContainer, first_key, idempotent_with, options });
    }
  }

  /** Whether `call` can be sent again after its reply was lost. */
  isIdempotent({ command, args, isIdempotent }: Call): boolean {
    if (isIdempotent !== undefined) return isIdempotent;
    const entry = this.#findEntry(command, args);
    if (entry?.flags.includes("idempotent")) return true;
    return !!entry?.idempotent_with && findOptionIndex(entry, args, entry.idempotent_with) >= 0;
  }

  /** Whether `call` may wait for data, in which case CANCEL ends it with no effect. */
  isBlocking(call: Call): boolean {
    return this.#hasFlag(call, "blocking");
  }

  /** Whether a healthy server may delay the reply to `call` without limit. */
  mayWaitIndefinitely(call: Call): boolean {
    return this.isBlocking(call) || this.#hasFlag(call, "long_running");
  }

  mayWrite(call: Call): boolean {
    if (call.command === "EXEC" || this.#hasFlag(call, "write")) return true;
    return this.#hasFlag(call, "script") && !this.#hasFlag(call, "readonly");
  }

  findFirstKey(command: string, args: Arguments): unknown {
    if (command === "EXEC")
      return (args as Transaction)
        .map(([name, ...rest]) => this.findFirstKey(name, rest))
        .find((key) => key !== undefined);
    const entry = this.#findEntry(command, args);
    if (!entry?.first_key) return undefined;
    const { index, count_index: countIndex, keyword } = entry.first_key;
    if (index !== undefined) return args[index - 1];
    if (countIndex !== undefined)
      return Number(toKeyword(args[countIndex - 1])) >= 1 ? args[countIndex] : undefined;
    const keywordIndex = findOptionIndex(entry, args, [keyword!]);
    return keywordIndex < 0 ? undefined : args[keywordIndex + 1];
  }

  /** Returns the name of the first `shard_scoped` command in a call or a transaction. */
  findShardScopedCommand(command: string, args: Arguments): string | undefined {
    if (command === "EXEC")
      return (args as Transaction)
        .map(([name, ...rest]) => this.findShardScopedCommand(name, rest))
        .find(Boolean);
    const entry = this.#findEntry(command, args);
    return entry?.flags.includes("shard_scoped") ? entry.name : undefined;
  }

  #hasFlag({ command, args }: Call, flag: string): boolean {
    return !!this.#findEntry(command, args)?.flags.includes(flag);
  }

  #findEntry(command: string, args: Arguments): CommandEntry | undefined {
    const entry = this.#entries.get(command);
    if (!entry?.isContainer || !args.length) return entry;
    return this.#entries.get(`${command} ${toKeyword(args[0])}`);
  }
}
