// The history of INFO samples, collected on every page.

import { checkReply, sendCommands } from "./api.js";

const RETENTION_MS = 10 * 60_000;

/** Oldest first. Each has INFO's fields, the server's `time` and the `roundTrip`, both in ms. */
export const samples = [];
/** Dispatches a `sample` event for each new sample. */
export const sampler = new EventTarget();

let clockOffsetMs = 0;

/** Returns the server's Unix time in milliseconds. */
export const getServerTime = () => Date.now() + clockOffsetMs;

function parseValue(text) {
  if (/^\w+=/.test(text))
    return Object.fromEntries(
      text
        .split(",")
        .map((part) => part.split("="))
        .map(([name, value]) => [name, parseValue(value ?? "")]),
    );
  return /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : text;
}

export function parseInfo(text) {
  const fields = [...text.matchAll(/^(\w+):(.*)$/gm)];
  return Object.fromEntries(fields.map(([, name, value]) => [name, parseValue(value)]));
}

/** Calls `onUser` with the reply to ACL WHOAMI, even if INFO is rejected. */
export async function takeSample(onUser) {
  const { replies, roundTrip } = await sendCommands([["INFO"], ["ACL", "WHOAMI"]], { db: "0" });
  onUser(replies[1]);
  const sample = parseInfo(checkReply(replies[0]));
  sample.time = sample.server_time_usec / 1000;
  sample.roundTrip = roundTrip / 1000;
  clockOffsetMs = sample.time - Date.now();
  if (sample.run_id !== samples.at(-1)?.run_id) samples.length = 0;
  // Rates over less than 500 ms are too noisy.
  if (Math.abs(sample.time - samples.at(-1)?.time) < 500) return;
  samples.push(sample);
  while (samples[0].time < sample.time - RETENTION_MS) samples.shift();
  sampler.dispatchEvent(new Event("sample"));
}

/** Returns the per-second increase of counter `field` between two samples, or null if unknown. */
export function computeRate(field, sample, previous) {
  const delta = sample[field] - previous?.[field];
  return delta >= 0 ? (delta * 1000) / (sample.time - previous.time) : null;
}

/** Estimates a quantile, in ms, of the values added to `histogram` since `previous`, or null. */
export function estimateQuantile(fraction, histogram, previous = {}) {
  const buckets = Object.keys(histogram ?? {})
    .filter((bound) => bound !== "sum")
    .map((bound) => [Number(bound) / 1000, histogram[bound] - (previous[bound] ?? 0)]);
  let rank = fraction * buckets.reduce((sum, [, count]) => sum + count, 0);
  let start = 0;
  for (const [end, count] of buckets) {
    if (count > 0 && rank <= count)
      return Number.isNaN(end) ? start : start + ((end - start) * rank) / count;
    rank -= count;
    start = end;
  }
  return null;
}
