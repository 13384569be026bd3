// Formats numbers and times for display. A non-finite value is shown as a dash.

const withPlaceholder = (format) => (value) => (Number.isFinite(value) ? format(value) : "–");
const createNumberFormatter = (options) => new Intl.NumberFormat("en", options).format;
const formatThreeDigits = createNumberFormatter({ maximumSignificantDigits: 3 });

export const formatCount = withPlaceholder(createNumberFormatter({ maximumFractionDigits: 0 }));

const formatCompact = createNumberFormatter({ notation: "compact", maximumSignificantDigits: 3 });
export const formatRate = withPlaceholder((value) =>
  formatCompact(value < 10 ? Math.round(value * 10) / 10 : value),
);
export const formatShortCount = withPlaceholder((value) =>
  value < 100_000 ? formatCount(value) : formatCompact(value),
);

export const pluralize = (value, noun) => `${formatCount(value)} ${noun}${value === 1 ? "" : "s"}`;

const createUnitFormatter = (units) =>
  withPlaceholder((value) => {
    const [unit, unitSize] = units.findLast(([, threshold]) => value >= threshold) ?? units[0];
    return value === 0 ? "0" : `${formatThreeDigits(value / unitSize)} ${unit}`;
  });

export const formatBytes = createUnitFormatter(
  ["B", "KB", "MB", "GB", "TB"].map((unit, index) => [unit, 1024 ** index]),
);

/** The argument is in milliseconds. */
export const formatDuration = createUnitFormatter(
  Object.entries({ µs: 1e-3, ms: 1, s: 1e3, min: 6e4, h: 36e5, d: 864e5 }),
);

export const formatDateTime = withPlaceholder((unixMs) =>
  new Date(unixMs).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" }),
);

export const formatTime = (unixMs) => new Date(unixMs).toLocaleTimeString("en-GB");

/** Returns text such as "3 min ago" or "in 2 h". */
export function formatRelativeTime(ms) {
  const units = Object.entries({ s: 1e3, min: 6e4, h: 36e5, d: 864e5 });
  const [unit, unitMs] = units.findLast(([, threshold]) => Math.abs(ms) >= threshold) ?? [];
  if (!unit) return "now";
  const amount = `${formatCount(Math.floor(Math.abs(ms) / unitMs))} ${unit}`;
  return ms < 0 ? `${amount} ago` : `in ${amount}`;
}

export const capitalize = (word) => word[0].toUpperCase() + word.slice(1);
