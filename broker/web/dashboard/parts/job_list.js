// The paginated list of a queue's jobs in one state.

import { call } from "../api.js";
import { toDisplayText } from "../bytes.js";
import { h } from "../dom.js";
import { capitalize, formatCount, formatShortCount } from "../format.js";
import { makeHref } from "../route.js";
import { hasEnded, renderJobButtons, confirmPurge, confirmRedrive } from "./job_actions.js";
import { PAGE_SIZE } from "./paging.js";
import { STATES } from "./queue_table.js";
import {
  renderButton,
  renderChoices,
  renderEmptyState,
  renderLink,
  renderLookupForm,
  formatName,
  renderTable,
  renderTimestamp,
} from "./widgets.js";

const PREVIEW_BYTES = 200;

/** For each state: the time column's title and field, and the empty list's description. */
const STATE_DESCRIPTIONS = {
  ready: ["Ready", "run-at", "Jobs wait here until a worker takes them."],
  active: ["Started", "started-at", "A job is here while a worker holds its lease."],
  delayed: ["Runs", "run-at", "Jobs wait here for their time, or for a retry after a failure."],
  blocked: ["Added", "added-at", "Jobs added with AFTER wait here for their parents."],
  dead: [
    "Died",
    "ended-at",
    "A job that runs out of attempts stays here until you retry or delete it.",
  ],
  done: ["Finished", "ended-at", "The latest jobs that workers have acknowledged are kept here."],
  cancelled: [
    "Cancelled",
    "ended-at",
    "Cancelled jobs are kept here for a while, and can be retried.",
  ],
  expired: ["Expired", "ended-at", "Jobs that were not delivered within their TTL end here."],
};

export const formatPreview = (bytes) => toDisplayText(bytes, true);

function renderSummary(job) {
  const detail = job.state === "active" ? job.progress : job.state === "done" ? job.result : null;
  const error = detail === null && job.state !== "done" && job.errors.at(-1);
  return [
    h(
      "div.code.line",
      formatPreview(job.payload ?? "") ||
        h("span.faint", job.payload === null ? "dropped" : "empty"),
    ),
    detail &&
      h(
        "div.line.muted",
        `${job.state === "done" ? "Result" : "Progress"}: ${formatPreview(detail)}`,
      ),
    error && h("div.line.error", formatPreview(error.split("\n")[0])),
  ];
}

export async function renderJobList(page, pager, queue, stats) {
  // Select the first non-empty state only once, so that a refresh does not switch tabs.
  page.params.state ??= STATES.find((state) => stats[state] > 0) ?? "ready";
  const state = STATES.includes(page.params.state) ? page.params.state : "ready";
  const [timeTitle, timeField, description] = STATE_DESCRIPTIONS[state];
  const [next, jobs] = await call(
    ...["JOB.LIST", queue, state, "CURSOR", pager.getPosition("jobs", state) ?? "0"],
    ...["COUNT", PAGE_SIZE, "PREVIEW", PREVIEW_BYTES, ...(hasEnded(state) ? ["REV"] : [])],
  );
  const columns = [
    {
      title: "Job",
      classes: "code.id",
      renderCell: ({ id }) => renderLink(id, "/job", { queue, id }),
    },
    { title: "Payload", classes: "wide", renderCell: renderSummary },
    jobs.some((job) => job.group) && {
      title: "Group",
      classes: "desktop-only.id",
      renderCell: ({ group }) => (group ? formatName(group) : "–"),
    },
    jobs.some((job) => job.priority) && {
      title: "Priority",
      classes: "number.desktop-only",
      renderCell: (job) => formatCount(job.priority),
    },
    {
      title: "Attempts",
      classes: "number.desktop-only",
      renderCell: (job) => formatCount(job.attempts),
    },
    {
      title: timeTitle,
      classes: "desktop-only",
      renderCell: (job) => renderTimestamp(job[timeField]),
    },
    {
      title: h("span.visually-hidden", "Actions"),
      classes: "actions.desktop-only",
      renderCell: (job) => renderJobButtons(queue, job, "small"),
    },
  ];
  const makeTab = (tabState) => [
    tabState,
    capitalize(tabState),
    h(
      `span.pill.tone-${stats[tabState] > 0 ? tabState : "neutral"}`,
      formatShortCount(stats[tabState]),
    ),
  ];
  const total = stats[state];
  return [
    renderChoices("tabs", "State", STATES.map(makeTab), state, (selected) =>
      page.update({ state: selected }),
    ),
    h(
      "div.toolbar",
      renderLookupForm("Job id", "Find", (id) => (location.hash = makeHref("/job", { queue, id }))),
      h("span.grow"),
      state === "dead" &&
        renderButton("Retry all", () => confirmRedrive(queue, total), {
          icon: "retry",
          disabled: total === 0,
        }),
      renderButton(`Delete all ${state}`, () => confirmPurge(queue, state, total), {
        classes: "destructive",
        disabled: total === 0,
      }),
    ),
    renderTable(
      columns,
      jobs,
      (job) => job.id,
      renderEmptyState(`No ${total > 0 ? "more " : ""}${state} jobs`, description),
    ),
    pager.renderControls(next),
  ];
}
