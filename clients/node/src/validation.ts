// Run-time validation of the arguments of public functions, for callers without type checking.

import { quoteText } from "./logging";

export interface Rule {
  /** Completes "... must be". */
  readonly expected: string;
  readonly accepts: (value: unknown) => boolean;
  /** If true, an invalid number causes a RangeError instead of a TypeError. */
  readonly isNumeric?: boolean;
}

const MAX_QUOTED_LENGTH = 40;

export function describeType(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  const type = typeof value === "object" ? (value.constructor?.name ?? "Object") : typeof value;
  return `${/^[aeio]/i.test(type) ? "an" : "a"} ${type}`;
}

export function describeValue(value: unknown): string {
  if (typeof value === "string") return quoteText(value.slice(0, MAX_QUOTED_LENGTH));
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  if (!Array.isArray(value)) return describeType(value);
  const items = value
    .slice(0, 5)
    .map((item) => (Array.isArray(item) ? "[...]" : describeValue(item)));
  return `[${items.join(", ")}${value.length > 5 ? ", ..." : ""}]`;
}

export const makeRule = (expected: string, accepts: Rule["accepts"]): Rule => ({
  expected,
  accepts,
});

export const makeNumberRule = (expected: string, accepts: (value: number) => boolean): Rule => ({
  expected,
  accepts: (value) => typeof value === "number" && accepts(value),
  isNumeric: true,
});

export const makeIntegerRule = (min: number) =>
  makeNumberRule(
    `an integer of at least ${min}`,
    (value) => Number.isInteger(value) && value >= min,
  );

const isText = (value: unknown) => typeof value === "string" || value instanceof Uint8Array;

export const BOOLEAN = makeRule("a boolean", (value) => typeof value === "boolean");
export const STRING = makeRule("a string", (value) => typeof value === "string");
export const FUNCTION = makeRule("a function", (value) => typeof value === "function");
export const SIGNAL = makeRule("an AbortSignal", (value) => value instanceof AbortSignal);
export const INTEGER = makeNumberRule("an integer", Number.isInteger);
export const TIMEOUT = makeNumberRule("0 or more milliseconds", (value) => value >= 0);
export const DURATION = makeNumberRule(
  "a finite number of milliseconds, 0 or more",
  (value) => value >= 0 && value < Infinity,
);
/** A job's id, group or unique key. A number is converted to decimal text. */
export const IDENTIFIER = makeRule(
  "a string",
  (value) => isText(value) || typeof value === "bigint" || Number.isFinite(value),
);
export const NAMES = makeRule("a string or a non-empty array of strings", (value) =>
  Array.isArray(value)
    ? value.length > 0 && [...(value as unknown[])].every(isText)
    : isText(value),
);

export function checkValue(caller: string, name: string, value: unknown, rule: Rule) {
  if (rule.accepts(value)) return;
  const ErrorClass = rule.isNumeric && typeof value === "number" ? RangeError : TypeError;
  throw new ErrorClass(`${caller}: ${name} must be ${rule.expected}, not ${describeValue(value)}`);
}

export function checkArgumentCount(caller: string, count: number, ...parameters: string[]) {
  if (count > parameters.length)
    throw new TypeError(
      `${caller}(${parameters.join(", ")}): unexpected argument ${parameters.length + 1}`,
    );
}

/** An option that is undefined counts as absent. */
export function checkOptions<Options extends object>(
  caller: string,
  options: Options,
  rules: Record<keyof Options, Rule>,
) {
  // The value is not quoted: it may be a password in the wrong position.
  if (Object.prototype.toString.call(options) !== "[object Object]")
    throw new TypeError(`${caller}: options must be an object, not ${describeType(options)}`);
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(rules, name)) {
      const optionNames = Object.keys(rules).join(", ");
      throw new TypeError(
        `${caller}: unknown option ${quoteText(name)}; the options are ${optionNames}`,
      );
    }
    if (value !== undefined) checkValue(caller, name, value, rules[name as keyof Options]);
  }
}
