import { isUtf8 } from "node:buffer";
import { decode, Decoder, Encoder, ExtensionCodec } from "@msgpack/msgpack";
import { ServerError } from "./errors";

export type Argument = string | number | bigint | Uint8Array;

/**
 * User data is a Buffer and a status is a string. An integer is a bigint only beyond 2^53, and
 * a map's key is a Buffer only if it is not UTF-8.
 */
export type Reply =
  | null
  | boolean
  | number
  | bigint
  | string
  | Buffer
  | ServerError
  | Reply[]
  | Map<string | Buffer, Reply>;

const REQUEST_FRAME_TYPE = 0;
const ERROR_EXTENSION_TYPE = 1;
const MAX_ENCODER_BUFFER_BYTES = 1 << 20;

const createEncoder = () => new Encoder({ useBigInt64: true });
let encoder = createEncoder();

const extensionCodec = new ExtensionCodec();
extensionCodec.register({
  type: ERROR_EXTENSION_TYPE,
  encode: () => null,
  decode: (data) => new ServerError(...(decode(data) as [string, string])),
});

// The decoder converts maps to objects. A prefix preserves each key's bytes and order, even for
// keys such as "__proto__" and "7".
const encodeMapKey = (key: unknown) =>
  Buffer.isBuffer(key) && !isUtf8(key) ? `b${key.toString("hex")}` : `s${String(key)}`;
const decodeMapKey = (key: string) =>
  key[0] === "b" ? Buffer.from(key.slice(1), "hex") : key.slice(1);

const decoder = new Decoder({ useBigInt64: true, extensionCodec, mapKeyConverter: encodeMapKey });

/** @internal */
export function encodeRequest(id: number, command: string, args: readonly unknown[]): Buffer {
  const frame = Buffer.from(encoder.encodeSharedRef([REQUEST_FRAME_TYPE, id, command, args]));
  if (frame.length > MAX_ENCODER_BUFFER_BYTES) encoder = createEncoder(); // Its buffer only grows.
  return frame;
}

/** @internal */
export const decodeFrames = (bytes: Buffer) => decoder.decodeMulti(bytes) as Iterable<unknown[]>;

/** @internal Converts a decoded value to the public `Reply` type. */
export function toReply(value: unknown, text = false): Reply {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value !== "object" || value === null || value instanceof ServerError)
    return value as Reply;
  if (Buffer.isBuffer(value)) return text ? value.toString() : value;
  if (Array.isArray(value)) return value.map((item) => toReply(item, text));
  return new Map(
    Object.entries(value).map(([key, item]) => [decodeMapKey(key), toReply(item, text)]),
  );
}

/** @internal Converts decoded metadata, such as a HELLO reply, to plain objects and strings. */
export function toPlainValue(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(toPlainValue);
  if (typeof value !== "object" || !value || Buffer.isBuffer(value)) return toReply(value, true);
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [String(decodeMapKey(key)), toPlainValue(item)]),
  );
}
