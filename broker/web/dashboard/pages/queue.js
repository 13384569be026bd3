import { call, callBatch, checkReply } from "../api.js";
import { h, patchChildren } from "../dom.js";
import { formatCount, formatDuration, formatRate, formatShortCount } from "../format.js";
import {
  renderAddScheduleButton,
  renderCronTable,
  makeUpcomingCommand,
} from "../parts/cron_table.js";
import { renderAddJobButton, renderPauseButton } from "../parts/job_actions.js";
import { renderJobList } from "../parts/job_list.js";
import { PAGE_SIZE, Pager } from "../parts/paging.js";
import {
  THROTTLE_REASONS,
  RateTracker,
  isThrottled,
  renderQueueStatus,
} from "../parts/queue_table.js";
import {
  CONNECTION_COLUMNS,
  renderBadge,
  renderCard,
  renderChoices,
  renderEmptyState,
  renderProperties,
  renderHeading,
  renderLink,
  formatName,
  renderTable,
  renderTile,
  renderTimestamp,
} from "../parts/widgets.js";
import { estimateQuantile } from "../samples.js";

const GROUP_THROTTLE_LABELS = {
  concurrency: "At concurrency limit",
  rate: "At rate limit",
  order: "Behind an older job",
};

async function renderGroups(page, pager, queue) {
  const cursor = pager.getPosition("groups") ?? "0";
  const [next, groups] = await call(
    "QUEUE.GROUPS",
    queue,
    "CURSOR",
    cursor,
    "COUNT",
    4 * PAGE_SIZE,
  );
  const columns = [
    { title: "Group", classes: "wide", renderCell: ({ name }) => h("div.line", formatName(name)) },
    {
      title: "Status",
      renderCell: ({ held }) =>
        held !== "none" && renderBadge(GROUP_THROTTLE_LABELS[held], "warning"),
    },
    { title: "Waiting", classes: "number", renderCell: (group) => formatCount(group.waiting) },
    { title: "Active", classes: "number", renderCell: (group) => formatCount(group.active) },
  ];
  groups.sort((a, b) => b.waiting - a.waiting || a.name.localeCompare(b.name));
  const emptyState = renderEmptyState(
    "No groups",
    "Groups are served round robin, so that one tenant cannot delay another:",
    "JOB.ADD exports report-17 GROUP acme",
  );
  return [renderTable(columns, groups, ({ name }) => name, emptyState), pager.renderControls(next)];
}

async function renderWorkers(page, pager, queue) {
  const columns = [
    ...CONNECTION_COLUMNS,
    {
      title: "Status",
      renderCell: ({ waiting }) =>
        waiting ? renderBadge("Waiting for jobs", "ready") : renderBadge("Connected", "success"),
    },
    { title: "Jobs taken", classes: "number", renderCell: (worker) => formatCount(worker.taken) },
    {
      title: "Last asked",
      classes: "desktop-only",
      renderCell: (worker) => renderTimestamp(worker["asked-at"]),
    },
  ];
  const emptyState = renderEmptyState(
    "No workers",
    "A connection appears here when it asks this queue for jobs:",
    "JOB.TAKE BLOCK 5000 QUEUES mail",
  );
  return renderTable(columns, await call("QUEUE.WORKERS", queue), ({ id }) => id, emptyState);
}

async function renderSchedules(page, pager, queue) {
  const [next, entries] = await call(
    ...makeUpcomingCommand(queue, PAGE_SIZE, pager.getPosition("schedules")),
  );
  return [
    h("div.toolbar", h("span.grow"), renderAddScheduleButton(queue)),
    renderCronTable(entries.map((entry) => ({ ...entry, queue }))),
    pager.renderControls(next),
  ];
}

async function renderSettings(page, pager, queue) {
  const config = await call("QUEUE.SETTINGS", queue);
  const formatLimit = (value, format = formatCount) => (value > 0 ? format(value) : "none");
  const formatRateLimit = ([maxCount, periodMs]) =>
    formatLimit(maxCount, () => `${formatCount(maxCount)} in ${formatDuration(periodMs)}`);
  return renderProperties([
    ["Concurrency limit", formatLimit(config.concurrency)],
    ["Rate limit", formatRateLimit(config.rate)],
    ["Concurrency limit of each group", formatLimit(config["group-concurrency"])],
    ["Rate limit of each group", formatRateLimit(config["group-rate"])],
    ["Limit on unfinished jobs", formatLimit(config.maxlen)],
    ["Attempts", formatCount(config.attempts)],
    ["Lost leases allowed", formatCount(config["max-lost"])],
    ["Backoff", config.backoff.map(formatDuration).join(" to ")],
    ["Lease", formatDuration(config.lease)],
    ["Time limit of an attempt", formatLimit(config.timeout, formatDuration)],
    ["Priority", formatCount(config.priority)],
    ["Delay", formatLimit(config.delay, formatDuration)],
    ["Time to live", formatLimit(config.ttl, formatDuration)],
    ["Results are kept for", formatDuration(config.keep)],
    [
      "Stream of events",
      config.events ? renderLink(config.events, "/key", { name: config.events }) : "none",
    ],
  ]);
}

const VIEWS = new Map(
  Object.entries({
    jobs: renderJobList,
    groups: renderGroups,
    workers: renderWorkers,
    schedules: renderSchedules,
    settings: renderSettings,
  }),
);

function renderTiles({ stats, rate: getRate }) {
  const renderRateTile = (label, event, tone) =>
    renderTile(`${label} a second`, formatRate(getRate(event)), {
      caption: `${formatShortCount(stats.totals[event])} so far`,
      tone,
    });
  const renderMedianTile = (label, histogram) =>
    renderTile(label, formatDuration(estimateQuantile(0.5, histogram)), {
      caption: `95% in ${formatDuration(estimateQuantile(0.95, histogram))}`,
    });
  return [
    renderRateTile("Added", "added", "ready"),
    renderRateTile("Done", "done", "done"),
    renderRateTile("Failed", "failed", "dead"),
    renderTile(
      "Oldest ready job",
      formatDuration(stats.ready > 0 ? stats["oldest-ready-age"] : null),
      {
        caption: stats.ready > 0 ? `of ${formatShortCount(stats.ready)}` : "none is waiting",
      },
    ),
    renderMedianTile("Median wait", stats["wait-usec"]),
    renderMedianTile("Median run", stats["run-usec"]),
  ];
}

export function openQueuePage(page) {
  const { name = "" } = page.params;
  page.setTitle(formatName(name));
  const renderBreadcrumbs = () => [renderLink("Queues", "/queues")];
  const pager = new Pager(page);
  const rates = new RateTracker();

  return async () => {
    const [stats, type] = await callBatch([
      ["QUEUE.STATS", name, "FULL"],
      ["TYPE", name],
    ]);
    if (type === "none") {
      const emptyState = renderEmptyState(
        "There is no such queue",
        "It will appear with its first job.",
      );
      return patchChildren(
        page.view,
        renderHeading(formatName(name), {
          breadcrumbs: renderBreadcrumbs(),
          actions: renderAddJobButton(name),
        }),
        renderCard("", emptyState),
      );
    }
    const current = { name, stats: checkReply(stats) };
    rates.measure([current]);
    const view = VIEWS.has(page.params.view) ? page.params.view : "jobs";
    const body = await VIEWS.get(view)(page, pager, name, stats).catch((error) =>
      renderEmptyState("This cannot be shown", error.message),
    );
    const renderCount = (value) => value > 0 && h("span.muted", formatShortCount(value));
    const views = [
      ["jobs", "Jobs"],
      ["groups", "Groups", renderCount(stats.groups)],
      ["workers", "Workers"],
      ["schedules", "Schedules", renderCount(stats.cron)],
      ["settings", "Settings"],
    ];
    patchChildren(
      page.view,
      renderHeading(formatName(name), {
        breadcrumbs: renderBreadcrumbs(),
        badges: renderQueueStatus(stats),
        description: isThrottled(stats)
          ? THROTTLE_REASONS[stats.held][1]
          : "Delivery is not throttled.",
        actions: [renderPauseButton(name, stats.held === "paused"), renderAddJobButton(name)],
      }),
      h("div.tiles", renderTiles(current)),
      renderChoices("segments.views", "View", views, view, (selected) =>
        page.update({ view: selected }),
      ),
      renderCard("", body),
    );
  };
}
