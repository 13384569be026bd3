// Serializes deliveries for the renewal thread. This runs for every job, so it uses a fixed binary
// layout, which is faster than MessagePack or a structured clone.

import type { Lease } from "./lease";

export type LeaseRecord = Pick<Lease, "key" | "leaseMs" | "timeoutMs" | "mode">;

/** The offset of each field of a record's header. The queue's name and the id follow the header. */
const TOKEN_OFFSET = 0;
const LEASE_MS_OFFSET = 8;
const TIMEOUT_MS_OFFSET = 16;
const QUEUE_LENGTH_OFFSET = 24;
const ID_LENGTH_OFFSET = 28;
const MODE_OFFSET = 30;
const HEADER_BYTES = 31;

export function encodeLeaseRecords(records: LeaseRecord[]): ArrayBuffer {
  let byteCount = 0;
  for (const { key } of records) byteCount += HEADER_BYTES + key[0].length + key[1].length;
  const bytes = new Uint8Array(byteCount);
  const view = new DataView(bytes.buffer);
  let offset = 0;
  for (const { key, leaseMs, timeoutMs, mode } of records) {
    view.setBigUint64(offset + TOKEN_OFFSET, BigInt(key[2] as number | bigint));
    view.setFloat64(offset + LEASE_MS_OFFSET, leaseMs);
    view.setFloat64(offset + TIMEOUT_MS_OFFSET, timeoutMs);
    view.setUint32(offset + QUEUE_LENGTH_OFFSET, key[0].length);
    view.setUint16(offset + ID_LENGTH_OFFSET, key[1].length);
    view.setUint8(offset + MODE_OFFSET, mode);
    bytes.set(key[0], (offset += HEADER_BYTES));
    bytes.set(key[1], (offset += key[0].length));
    offset += key[1].length;
  }
  return bytes.buffer;
}

export function decodeLeaseRecords(memory: ArrayBuffer): LeaseRecord[] {
  const bytes = Buffer.from(memory);
  const view = new DataView(memory);
  const records: LeaseRecord[] = [];
  for (let offset = 0; offset < bytes.length;) {
    const idOffset = offset + HEADER_BYTES + view.getUint32(offset + QUEUE_LENGTH_OFFSET);
    const endOffset = idOffset + view.getUint16(offset + ID_LENGTH_OFFSET);
    const queue = bytes.subarray(offset + HEADER_BYTES, idOffset);
    records.push({
      key: [queue, bytes.subarray(idOffset, endOffset), view.getBigUint64(offset + TOKEN_OFFSET)],
      leaseMs: view.getFloat64(offset + LEASE_MS_OFFSET),
      timeoutMs: view.getFloat64(offset + TIMEOUT_MS_OFFSET),
      mode: view.getUint8(offset + MODE_OFFSET),
    });
    offset = endOffset;
  }
  return records;
}
