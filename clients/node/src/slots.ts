export const SLOT_COUNT = 16384;

const CRC16_TABLE = Uint16Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 8;
  for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0);
  return crc;
});

/** Hashes the hash tag of `key`, or all of `key` if it has no tag. */
export function getKeySlot(key: unknown): number {
  const bytes = key instanceof Uint8Array ? key : Buffer.from(String(key));
  const tagStart = bytes.indexOf("{".charCodeAt(0)) + 1;
  const tagEnd = bytes.indexOf("}".charCodeAt(0), tagStart);
  let crc = 0;
  for (const byte of tagStart > 0 && tagEnd > tagStart ? bytes.subarray(tagStart, tagEnd) : bytes)
    crc = ((crc << 8) & 0xffff) ^ CRC16_TABLE[(crc >> 8) ^ byte]!;
  return crc % SLOT_COUNT;
}
