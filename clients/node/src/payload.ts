import { encodeJson } from "./json";

/** Encodes a payload, result or progress value: bytes and text unchanged, other values as JSON. */
export function encodeValue(name: string, value: unknown): string | Uint8Array {
  if (typeof value === "string" || value instanceof Uint8Array) return value;
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  return encodeJson(name, value);
}
