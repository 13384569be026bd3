import { checkValue, describeValue, makeRule } from "./validation";
import type { Argument } from "./wire";

/** A name and its arguments. A subcommand is the first argument. */
export type Command = readonly [name: string, ...args: Argument[]];

const COMMANDS = makeRule("an array of commands", Array.isArray);

// These commands change connection state that the client manages. Each maps to its replacement.
const RESERVED_COMMANDS = new Map([
  ["MULTI", "use transaction()"],
  ["EXEC", "use transaction()"],
  ["HELLO", "put the user and password in the URL"],
  ["RESET", "create a new Client"],
  ["CANCEL", "pass a signal to send()"],
  ...["", "P", "S"].flatMap((prefix): [string, string][] => [
    [`${prefix}SUBSCRIBE`, `use ${prefix.toLowerCase()}subscribe()`],
    [`${prefix}UNSUBSCRIBE`, "close the subscription"],
  ]),
]);

/** @internal */
export function validateArguments(name: string, args: readonly unknown[]): Argument[] {
  return args.map((argument, index) => {
    if (typeof argument === "string" || argument instanceof Uint8Array) return argument;
    if (typeof argument === "bigint") return String(argument);
    // The encoder would encode an integer of more than 32 bits as a float.
    if (typeof argument === "number")
      return Number.isSafeInteger(argument) && argument !== (argument | 0)
        ? String(argument)
        : argument;
    const type = argument === null ? "null" : typeof argument;
    throw new TypeError(`argument ${index + 1} of ${name} is ${type}, not text, bytes or a number`);
  });
}

/** @internal Returns the name in upper case, and the arguments converted for the encoder. */
export function validateCommand(command: Command): [string, Argument[]] {
  if (!Array.isArray(command) || typeof command[0] !== "string")
    throw new TypeError(
      `a command must be an array such as ["INCR", "a"], not ${describeValue(command)}`,
    );
  const name = command[0].toUpperCase();
  const replacement = RESERVED_COMMANDS.get(name);
  if (replacement) throw new TypeError(`${name} cannot be called directly: ${replacement}`);
  return [name, validateArguments(name, command.slice(1))];
}

/** @internal */
export function validateTransaction(commands: readonly Command[]): Argument[][] {
  checkValue("transaction", "commands", commands, COMMANDS);
  return commands.map(validateCommand).map(([name, args]) => {
    if (name === "AUTH" || name === "SELECT")
      throw new TypeError(`${name} cannot be part of a transaction`);
    return [name, ...args];
  });
}
