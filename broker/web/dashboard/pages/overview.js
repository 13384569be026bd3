import { call, rankQueues } from "../api.js";
import { h, patchChildren } from "../dom.js";
import {
  formatCount,
  formatDuration,
  pluralize,
  formatRate,
  formatShortCount,
  formatBytes,
} from "../format.js";
import { renderChart } from "../parts/chart.js";
import { renderAddJobButton } from "../parts/job_actions.js";
import { RateTracker, renderNoQueues, renderQueueTable } from "../parts/queue_table.js";
import { renderCard, renderHeading, renderNotice, renderTile } from "../parts/widgets.js";
import { makeHref } from "../route.js";
import { computeRate, estimateQuantile, sampler, samples } from "../samples.js";

const TOP_QUEUE_COUNT = 6;

const makeGaugeSeries = (label, tone, field) => ({
  label,
  tone,
  value: (sample) => sample[field] ?? null,
});
const makeRateSeries = (label, tone, field) => ({
  label,
  tone,
  value: (...pair) => computeRate(field, ...pair),
});
const makeQuantileSeries = (label, tone, field, fraction) => ({
  label,
  tone,
  value: (sample, previous) =>
    previous ? estimateQuantile(fraction, sample[field], previous[field]) : null,
});

const BYTE_STEPS = Array.from({ length: 50 }, (_, power) => 2 ** power);
const INTEGER_STEPS = [1, 10, 100, 1e3, 1e4, 1e5].flatMap((step) => [step, 2 * step, 5 * step]);

const JOB_CHARTS = [
  {
    title: "Jobs a second",
    format: formatRate,
    series: [
      makeRateSeries("Done", "done", "total_jobs_done"),
      makeRateSeries("Added", "ready", "total_jobs_added"),
      makeRateSeries("Failed", "dead", "total_jobs_failed"),
    ],
  },
  {
    title: "Job latency, 95th percentile",
    format: formatDuration,
    series: [
      makeQuantileSeries("Wait", "delayed", "job_wait_usec", 0.95),
      makeQuantileSeries("Run", "active", "job_run_usec", 0.95),
    ],
    getEmptyMessage: () => "No job has been delivered since this page was opened",
  },
];

const SERVER_CHARTS = [
  {
    title: "Commands a second",
    format: formatRate,
    series: [makeRateSeries("All", "active", "total_commands_processed")],
  },
  {
    title: "Command latency",
    format: formatDuration,
    series: [makeGaugeSeries("Round trip", "active", "roundTrip")],
  },
  {
    title: "Disk sync time",
    format: formatDuration,
    series: [
      makeQuantileSeries("Median", "active", "log_sync_usec", 0.5),
      makeQuantileSeries("99th", "delayed", "log_sync_usec", 0.99),
    ],
    getEmptyMessage: (info) =>
      info.aof_enabled === 0 ? "The log is turned off" : "Nothing has been written",
  },
  {
    title: "Memory",
    format: formatBytes,
    steps: BYTE_STEPS,
    series: [
      makeGaugeSeries("Data", "active", "used_memory"),
      makeGaugeSeries("Process", "delayed", "used_memory_rss"),
    ],
  },
  {
    title: "Clients",
    format: formatCount,
    steps: INTEGER_STEPS,
    series: [
      makeGaugeSeries("Connected", "active", "connected_clients"),
      makeGaugeSeries("Waiting", "delayed", "blocked_clients"),
    ],
  },
  {
    title: "Traffic a second",
    format: formatBytes,
    steps: BYTE_STEPS,
    series: [
      makeRateSeries("In", "active", "total_net_input_bytes"),
      makeRateSeries("Out", "delayed", "total_net_output_bytes"),
    ],
  },
];

const renderWarnings = (info) => [
  info.loading === 1 &&
    renderNotice("warning", `Loading the data: ${formatCount(info.loading_loaded_perc)}%.`),
  info.aof_last_write_status === "err" &&
    renderNotice(
      "error",
      "The disk is full. New data is rejected until data is consumed or space is freed.",
    ),
  info.rdb_last_bgsave_status === "err" &&
    renderNotice("error", "The last snapshot failed. See the server's log."),
  info.maxmemory > 0 &&
    info.maxmemory_policy === "noeviction" &&
    info.used_memory > 0.9 * info.maxmemory &&
    renderNotice(
      "warning",
      "Memory is near or at its limit, where commands that add data are rejected.",
    ),
  info.suspended_keys > 0 &&
    renderNotice(
      "error",
      `${pluralize(info.suspended_keys, "key")} suspended after repeated failures.`,
    ),
];

function renderTiles(info, previous) {
  const renderJobTile = (label, state, caption) =>
    renderTile(label, formatShortCount(info[`jobs_${state}`]), {
      caption,
      tone: state,
      url: makeHref("/queues", { sort: state }),
    });
  return [
    renderJobTile("Ready", "ready", "waiting for a worker"),
    renderJobTile("Active", "active", "being worked on"),
    renderJobTile("Delayed", "delayed", `and ${formatShortCount(info.jobs_blocked)} blocked`),
    renderJobTile("Dead", "dead", info.jobs_dead > 0 ? "need attention" : "none to look at"),
    renderTile("Done a second", formatRate(computeRate("total_jobs_done", info, previous)), {
      caption: `${formatShortCount(info.total_jobs_done)} so far`,
      tone: "done",
    }),
    renderTile("Memory", formatBytes(info.used_memory), {
      caption: info.maxmemory > 0 ? `of ${formatBytes(info.maxmemory)}` : "no limit",
    }),
  ];
}

export function openOverviewPage(page) {
  const [header, topQueues] = [h("div.stack"), h("div")];
  const drawChart = (definition) => renderChart(definition, page.signal);
  page.view.append(
    header,
    h("div.charts.two", JOB_CHARTS.map(drawChart)),
    topQueues,
    h("div.charts", SERVER_CHARTS.map(drawChart)),
  );

  function showHeader() {
    const info = samples.at(-1) ?? {};
    const description = info.run_id
      ? `Troupe ${info.troupe_version} · port ${info.tcp_port} · up ${formatDuration(info.uptime_in_seconds * 1000)}`
      : "Connecting…";
    patchChildren(
      header,
      renderHeading("Overview", { description, actions: renderAddJobButton() }),
      renderWarnings(info),
      h("div.tiles", renderTiles(info, samples.at(-2))),
    );
  }
  showHeader();
  sampler.addEventListener("sample", showHeader, { signal: page.signal });

  const rates = new RateTracker();
  return async () => {
    const { queues, total } = await rankQueues(TOP_QUEUE_COUNT, "BY", "unfinished");
    rates.measure(queues);
    const allQueuesLink =
      total > 0 && h("a", { href: makeHref("/queues") }, `See all ${formatCount(total)}`);
    patchChildren(
      topQueues,
      renderCard(
        "",
        h("header.toolbar", h("h2.grow", "Busiest queues"), allQueuesLink),
        renderQueueTable(queues, renderNoQueues()),
      ),
    );
    // If the sampler's INFO is rejected, this call throws the reason.
    if (samples.length === 0) await call("INFO", "server");
  };
}
