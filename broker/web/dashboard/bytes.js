// Names and payloads are binary. They are represented as strings with one character per byte.

const toHex = (character) => character.charCodeAt(0).toString(16).padStart(2, "0");

export const toArray = (bytes) => Uint8Array.from(bytes, (byte) => byte.charCodeAt(0));

export const toBytes = (text) =>
  Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");

/** Decodes UTF-8, or returns null. If `isTruncated`, the last character may be incomplete. */
export function toText(bytes, isTruncated = false) {
  try {
    const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
    return decoder.decode(toArray(bytes), { stream: isTruncated });
  } catch {
    return null;
  }
}

/** Returns single-line text, with control and bidirectional characters escaped. */
export function toDisplayText(bytes, isTruncated = false) {
  const text =
    toText(bytes, isTruncated) ?? bytes.replace(/[\x80-\xff]/g, (byte) => `\\x${toHex(byte)}`);
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
    const escapeSequence = { "\n": "\\n", "\r": "\\r", "\t": "\\t" }[character];
    return escapeSequence ?? `\\${character < "\x80" ? "x" : "u"}${toHex(character)}`;
  });
}

/** Quotes an argument in redis-cli syntax. */
export const quoteArgument = (bytes) =>
  `"${bytes.replace(/[^ -~]|["\\]/g, (byte) => `\\x${toHex(byte)}`)}"`;

export const toUrl = (bytes) => bytes.replace(/[^\w.:@~-]/g, (byte) => `%${toHex(byte)}`);

export const fromUrl = (text) =>
  toBytes(text).replace(/%([0-9a-f]{2})/gi, (_, code) => String.fromCharCode(parseInt(code, 16)));

export function formatHexDump(bytes) {
  const lines = [];
  for (let offset = 0; offset < bytes.length; offset += 16) {
    const part = bytes.slice(offset, offset + 16);
    const codes = Array.from(part, toHex).join(" ").padEnd(47);
    lines.push(
      `${offset.toString(16).padStart(6, "0")}  ${codes}  ${part.replace(/[^ -~]/g, ".")}`,
    );
  }
  return lines.join("\n");
}

/** Converts search `input` to a glob: a substring match, unless it contains `*`. */
export const toGlob = (input = "") =>
  input.includes("*") ? input : `*${input.replace(/[?[\]\\]/g, "\\$&")}${input ? "*" : ""}`;
