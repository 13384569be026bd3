// Wraps JSON.stringify, and rejects the values that it would silently replace with `null` or `{}`.

import { types } from "node:util";
import { describeType } from "./validation";

/** JSON.stringify omits the content of these types even if they also have enumerable properties. */
const LOSSY_TAGS = new Set(["Map", "Set", "Error", "RegExp"].map((name) => `[object ${name}]`));

function hasNonEnumerableContent(object: object): boolean {
  const tag = Object.prototype.toString.call(object);
  if (LOSSY_TAGS.has(tag) || object instanceof Error) return true;
  if (Object.keys(object).length) return false;
  if (types.isTypedArray(object) || types.isStringObject(object) || types.isBooleanObject(object))
    return false;
  return tag !== "[object Object]" || Symbol.iterator in object;
}

/** `value` must have no cycle. `key` is the argument of its `toJSON`. */
function checkMember(value: unknown, key: string | number) {
  if (typeof value === "object" && value !== null) {
    const { toJSON } = value as { toJSON?: unknown };
    if (toJSON === (Buffer.prototype as Buffer).toJSON) return;
    if (toJSON === Date.prototype.toJSON) {
      if (Number.isNaN(+(value as Date))) throw new TypeError("an invalid Date would become null");
      return;
    }
    if (typeof toJSON === "function") value = toJSON.call(value, String(key));
  }
  if (typeof value === "number") checkNumber(value);
  else if (typeof value === "object" && value !== null) checkObject(value);
  else if (typeof key === "number" && (typeof value === "function" || typeof value === "symbol"))
    throw new TypeError(`${describeType(value)} in an array would become null`);
}

function checkNumber(value: number) {
  if (!Number.isFinite(value)) throw new TypeError(`the number ${value} would become null`);
}

function checkObject(object: object) {
  if (Array.isArray(object)) {
    for (let index = 0; index < object.length; index++) checkMember(object[index], index);
    return;
  }
  if (Object.getPrototypeOf(object) !== Object.prototype) {
    if (types.isNumberObject(object)) return checkNumber(Number(object));
    if (hasNonEnumerableContent(object))
      throw new TypeError(`${describeType(object)} would lose its content`);
  }
  for (const key of Object.keys(object)) checkMember((object as Record<string, unknown>)[key], key);
}

/** Throws a TypeError, which starts with `name`, if JSON cannot represent `value`. */
export function encodeJson(name: string, value: unknown): string {
  let json: string | undefined;
  try {
    // A replacer function would take JSON.stringify off its fast path.
    json = JSON.stringify(value);
    checkMember(value, "");
  } catch (cause) {
    throw new TypeError(`${name} cannot be written as JSON: ${String(cause)}`, { cause });
  }
  if (json === undefined)
    throw new TypeError(`${name} is ${typeof value}, which cannot be written as JSON`);
  return json;
}
