import { validateArguments } from "./command-validation";
import {
  BOOLEAN,
  checkOptions,
  DURATION,
  IDENTIFIER,
  INTEGER,
  makeIntegerRule,
  makeRule,
  type Rule,
} from "./validation";

/** The options of JOB.ADD. Times are in milliseconds. An omitted option has the queue's default. */
export interface JobOptions {
  id?: string;
  priority?: number;
  delay?: number;
  at?: Date | number;
  ttl?: number;
  attempts?: number;
  maxLost?: number;
  backoff?: readonly [base: number, max: number];
  lease?: number;
  timeout?: number;
  group?: string;
  unique?: string;
  replace?: boolean;
  debounce?: number;
  after?: readonly (readonly [queue: string, id: string])[];
  regardless?: boolean;
  keep?: number;
}

type OptionEncoder = (keyword: string, value: never) => unknown[];
const encodeValueOption = (keyword: string, value: unknown) => [keyword, value];
// Rounds up, because 0 means "unlimited" in several options.
const encodeTimeOption = (keyword: string, value: number | Date | number[]) => [
  keyword,
  ...[value].flat().map((time) => Math.ceil(+time)),
];
const encodeFlagOption = (keyword: string, value: boolean) => (value ? [keyword] : []);

// In wire order: REPLACE and DEBOUNCE must follow UNIQUE.
const OPTION_ENCODERS: Record<keyof JobOptions, OptionEncoder> = {
  id: encodeValueOption,
  priority: encodeValueOption,
  delay: encodeTimeOption,
  at: encodeTimeOption,
  ttl: encodeTimeOption,
  attempts: encodeValueOption,
  maxLost: encodeValueOption,
  backoff: encodeTimeOption,
  lease: encodeTimeOption,
  timeout: encodeTimeOption,
  group: encodeValueOption,
  unique: encodeValueOption,
  replace: encodeFlagOption,
  debounce: encodeTimeOption,
  after: (keyword, parents: string[][]) => parents.flatMap((parent) => [keyword, ...parent]),
  regardless: encodeFlagOption,
  keep: encodeTimeOption,
};

const isPairOf = (rule: Rule, value: unknown) =>
  Array.isArray(value) && value.length === 2 && value.every(rule.accepts);

const RULES: Record<keyof JobOptions, Rule> = {
  id: IDENTIFIER,
  priority: INTEGER,
  delay: DURATION,
  at: makeRule("a valid Date or Unix milliseconds", (value) =>
    Number.isFinite(value instanceof Date ? +value : value),
  ),
  ttl: DURATION,
  attempts: makeIntegerRule(1),
  maxLost: makeIntegerRule(1),
  backoff: makeRule("[base, max] in milliseconds", (value) => isPairOf(DURATION, value)),
  lease: DURATION,
  timeout: DURATION,
  group: IDENTIFIER,
  unique: IDENTIFIER,
  replace: BOOLEAN,
  debounce: DURATION,
  after: makeRule(
    "an array of [queue, id] pairs",
    (value) => Array.isArray(value) && value.every((parent) => isPairOf(IDENTIFIER, parent)),
  ),
  regardless: BOOLEAN,
  keep: DURATION,
};
/** Null, like undefined, unsets a default of the Queue. */
const NULLABLE_RULES = Object.fromEntries(
  Object.entries(RULES).map(([name, rule]) => [
    name,
    { ...rule, accepts: (value: unknown) => value === null || rule.accepts(value) },
  ]),
) as typeof RULES;

/** @internal */
export const checkJobOptions = (caller: string, options: JobOptions) =>
  checkOptions(caller, options, NULLABLE_RULES);

type OptionPair = [keyof JobOptions, keyof JobOptions];
/** The first option of each pair requires the second. */
const DEPENDENT_OPTIONS: OptionPair[] = [
  ["replace", "unique"],
  ["debounce", "unique"],
  ["regardless", "after"],
];
const EXCLUSIVE_OPTIONS: OptionPair[] = [
  ["delay", "at"],
  ["replace", "id"],
  ["replace", "after"],
  ["debounce", "replace"],
  ["debounce", "delay"],
  ["debounce", "at"],
  ["debounce", "id"],
  ["debounce", "after"],
];

/** @internal Returns the reason, if JOB.ADD rejects this combination of options. */
export function findOptionConflict(options: JobOptions): string | undefined {
  const isSet = (name: keyof JobOptions) =>
    name === "after" ? !!options.after?.length : (options[name] ?? false) !== false;
  for (const [name, otherName] of DEPENDENT_OPTIONS)
    if (isSet(name) && !isSet(otherName)) return `${name} requires ${otherName}`;
  for (const [name, otherName] of EXCLUSIVE_OPTIONS)
    if (isSet(name) && isSet(otherName)) return `${name} cannot be combined with ${otherName}`;
}

/** @internal */
export function buildAddArguments(options: JobOptions): unknown[] {
  const args = Object.entries(OPTION_ENCODERS).flatMap(([name, encodeOption]) => {
    const value = options[name as keyof JobOptions] ?? null;
    return value === null
      ? []
      : encodeOption(name.replace(/[A-Z]/, "-$&").toUpperCase(), value as never);
  });
  return validateArguments("JOB.ADD", args);
}
