// The table of schedules, used by the Schedules page and the queue page.

import { call } from "../api.js";
import { toDisplayText, toBytes } from "../bytes.js";
import { h } from "../dom.js";
import { formatCount, formatDateTime } from "../format.js";
import { showDialog, renderField } from "./dialogs.js";
import { renderPayloadField, renderQueueField } from "./job_actions.js";
import { formatPreview } from "./job_list.js";
import {
  renderButton,
  renderEmptyState,
  renderLink,
  formatName,
  renderTable,
  renderTimestamp,
} from "./widgets.js";

const SKIP_REASONS = { missed: "Missed", full: "Queue full", unique: "Still unfinished" };

export const makeUpcomingCommand = (queue, pageSize, cursor = "0") => [
  "CRON.UPCOMING",
  queue,
  "CURSOR",
  cursor,
  "COUNT",
  pageSize,
  "PREVIEW",
  200,
];

export function renderAddScheduleButton(queue) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const showAddDialog = () =>
    showDialog({
      title: "Set a schedule",
      body: h(
        "div.fields",
        h("p.muted.wide", "This replaces any schedule of the same name in the queue."),
        renderQueueField(queue),
        renderField("Name", "name", { required: true, wide: true }),
        renderField("Cron expression", "expression", {
          required: true,
          placeholder: "30 6 * * mon-fri",
        }),
        renderField("Time zone", "zone", { required: true, value: zone }),
        renderPayloadField(),
      ),
      action: "Set schedule",
      async submit({ queue: queueInput, name, expression, payload, zone }) {
        const args = [name, expression, payload, "TZ", zone].map(toBytes);
        await call("CRON.SET", queue ?? toBytes(queueInput), ...args);
        return `Scheduled ${name}.`;
      },
    });
  return renderButton("Add schedule", showAddDialog, {
    classes: queue === undefined ? "primary" : "",
    icon: "plus",
  });
}

const confirmDelete = ({ queue, name }) =>
  showDialog({
    title: `Delete the schedule ${formatName(name)}?`,
    body: h("p", `It will add no more jobs to ${formatName(queue)}. Those that it has added stay.`),
    action: "Delete schedule",
    danger: true,
    submit: () => call("CRON.DEL", queue, name).then(() => `Deleted ${formatName(name)}.`),
  });

/** Each of `entries` is a CRON.UPCOMING entry with an added `queue`. */
export const renderCronTable = (entries, hasQueueColumn) =>
  renderTable(
    [
      {
        title: "Schedule",
        classes: "wide",
        renderCell: (entry) => [
          h("div.line.name", formatName(entry.name)),
          h("div.line.code.muted", formatPreview(entry.payload)),
        ],
      },
      hasQueueColumn && {
        title: "Queue",
        classes: "id.desktop-only",
        renderCell: ({ queue }) => renderLink(queue, "/queue", { name: queue, view: "schedules" }),
      },
      {
        title: "When",
        classes: "desktop-only",
        renderCell: (entry) => [
          h("div.code", formatName(entry.expression)),
          h("div.muted", toDisplayText(entry.tz)),
        ],
      },
      {
        title: "Next run",
        renderCell: ({ next }) => [
          h("div", renderTimestamp(next)),
          h("div.muted.desktop-only", formatDateTime(next)),
        ],
      },
      {
        title: "Last run",
        classes: "desktop-only",
        renderCell: ({ last }) => renderTimestamp(last),
      },
      entries.some(({ skipped }) => skipped > 0) && {
        title: "Skipped",
        classes: "desktop-only",
        renderCell: (entry) => [
          h("div", formatCount(entry.skipped)),
          h("div.muted", SKIP_REASONS[entry["skip-reason"]]),
        ],
      },
      {
        title: h("span.visually-hidden", "Actions"),
        classes: "actions",
        renderCell: (entry) =>
          renderButton("Delete", () => confirmDelete(entry), { classes: "small.destructive" }),
      },
    ],
    entries,
    ({ queue, name }) => JSON.stringify([queue, name]),
    renderEmptyState(
      "No schedules",
      "A schedule adds a job at the times of a cron expression. Add one here, or from any client:",
      'CRON.SET reports daily "30 6 * * *" sales',
    ),
  );
