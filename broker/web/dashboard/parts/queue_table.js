// The queue table, and the status and rate helpers shared by the pages that show queues.

import { h } from "../dom.js";
import { capitalize, formatCount, formatDuration, formatRate } from "../format.js";
import { getCurrentDatabase, makeHref } from "../route.js";
import { computeRate } from "../samples.js";
import { renderBadge, renderEmptyState, renderLink, renderTable } from "./widgets.js";

export const STATES = [
  "ready",
  "active",
  "delayed",
  "blocked",
  "dead",
  "done",
  "cancelled",
  "expired",
];

export const THROTTLE_REASONS = {
  paused: ["Paused", "This queue is paused. Jobs can be added, but none is delivered."],
  concurrency: ["At concurrency limit", "As many jobs are active as its CONCURRENCY allows."],
  rate: ["At rate limit", "It has delivered as many jobs as its RATE allows for now."],
  groups: [
    "Groups at limit",
    "Every group with ready jobs is at its limit, or waits for an older job.",
  ],
};

export const isThrottled = ({ held, ready }) => held === "paused" || (held !== "none" && ready > 0);

export function renderQueueStatus(stats) {
  if (stats.error) return renderBadge("No access", "neutral");
  if (isThrottled(stats)) return renderBadge(THROTTLE_REASONS[stats.held][0], "warning");
  if (stats.active > 0) return renderBadge("Working", "success");
  return stats.ready > 0
    ? renderBadge("Waiting for workers", "ready")
    : renderBadge("Idle", "neutral");
}

/** Computes each queue's event rates from consecutive readings of its totals. */
export class RateTracker {
  #historyByQueue = new Map();

  /** Adds a function `rate(event)` to each of `queues`. */
  measure(queues) {
    const time = performance.now();
    const readings = queues.map((queue) => {
      const [older, last] = this.#historyByQueue.get(queue.name) ?? [];
      const reading = { ...queue.stats.totals, time };
      const recentReadings = last && time - last.time < 900 ? [older, last] : [last, reading];
      queue.rate = (event) => computeRate(event, reading, recentReadings[0]);
      return [queue.name, recentReadings];
    });
    this.#historyByQueue = new Map(readings);
  }
}

const makeCountColumn = (state, classes) => ({
  title: capitalize(state),
  sortKey: state,
  classes: `number.${classes}`,
  renderCell: ({ name, stats }) =>
    stats[state] > 0
      ? h(
          `a.count.tone-${state}`,
          { href: makeHref("/queue", { name, state }) },
          formatCount(stats[state]),
        )
      : h("span.faint", formatCount(stats[state])),
});

const renderMetric = (value, format) =>
  value > 0 ? format(value) : h("span.faint", format(value));

const makeRateColumn = (event) => ({
  title: `${capitalize(event)}/s`,
  classes: "number.desktop-only",
  renderCell: (queue) => renderMetric(queue.rate(event), formatRate),
});

const COLUMNS = [
  {
    title: "Queue",
    sortKey: "name",
    classes: "wide",
    renderCell: ({ name, stats }) => [
      renderLink(name, "/queue", { name }),
      isThrottled(stats) && h("div.mobile-only", renderQueueStatus(stats)),
    ],
  },
  { title: "Status", classes: "desktop-only", renderCell: ({ stats }) => renderQueueStatus(stats) },
  makeCountColumn("ready", ""),
  makeCountColumn("active", ""),
  makeCountColumn("delayed", "desktop-only"),
  makeCountColumn("blocked", "desktop-only"),
  makeCountColumn("dead", ""),
  {
    title: "Oldest",
    sortKey: "oldest-ready-age",
    classes: "number.desktop-only",
    renderCell: ({ stats }) => renderMetric(stats["oldest-ready-age"] || null, formatDuration),
  },
  makeRateColumn("added"),
  makeRateColumn("done"),
];

export const renderNoQueues = () =>
  renderEmptyState(
    `No queues in database ${getCurrentDatabase()} yet`,
    "A queue appears with its first job. Add one here, or from any Redis client:",
    'JOB.ADD mail "welcome Ada"',
  );

/** `getSortState(sortKey)` returns a column's `sort`. */
export const renderQueueTable = (queues, emptyState, getSortState) =>
  renderTable(
    COLUMNS.map((column) => ({
      ...column,
      sort: column.sortKey && getSortState?.(column.sortKey),
    })),
    queues,
    ({ name }) => name,
    emptyState,
  );
