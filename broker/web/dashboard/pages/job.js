import { call } from "../api.js";
import { toDisplayText, toText } from "../bytes.js";
import { h, patchChildren } from "../dom.js";
import { formatCount, formatDuration, formatDateTime } from "../format.js";
import { renderEditPayloadButton, hasEnded, renderJobButtons } from "../parts/job_actions.js";
import { formatPreview } from "../parts/job_list.js";
import { renderViewer } from "../parts/viewer.js";
import {
  renderBadge,
  renderCard,
  renderEmptyState,
  renderProperties,
  renderHeading,
  renderLink,
  formatName,
  renderTable,
  renderTimestamp,
} from "../parts/widgets.js";

const MAX_PREVIEW_BYTES = 128 * 1024;

const TIMESTAMP_LABELS = {
  "added-at": "Added",
  "run-at": "Not before",
  "expires-at": "Expires",
  "started-at": "Last started",
  "lease-ends-at": "Lease ends",
  "ended-at": "Ended",
};

function renderDetails(job) {
  const runTimeMs = hasEnded(job.state) && job["started-at"] && job["ended-at"] - job["started-at"];
  return renderProperties([
    ["Attempts", formatCount(job.attempts)],
    ["Lost leases", job.lost > 0 && formatCount(job.lost)],
    ["Priority", formatCount(job.priority)],
    ["Group", job.group && formatName(job.group)],
    ["Unique key", job.unique && formatName(job.unique)],
    ...Object.entries(TIMESTAMP_LABELS).map(([name, label]) => [
      label,
      job[name] && [renderTimestamp(job[name]), h("div.muted", formatDateTime(job[name]))],
    ]),
    ["Ended after", runTimeMs > 0 && `${formatDuration(runTimeMs)} from its last start`],
  ]);
}

function renderErrors(job) {
  const renderEntry = (message, index) =>
    h(
      "li",
      h(
        "div.muted",
        renderTimestamp(job["error-times"][index]),
        ` · ${formatDateTime(job["error-times"][index])}`,
      ),
      h("pre.error", toText(message, true) ?? toDisplayText(message)),
    );
  return (
    job.errors.length > 0 &&
    renderCard("Errors, latest first", h("ol.errors", job.errors.map(renderEntry).reverse()))
  );
}

function renderParents({ after, parents: total }) {
  const columns = [
    {
      title: "Job",
      classes: "code.id",
      renderCell: ({ queue, id }) => renderLink(id, "/job", { queue, id }),
    },
    {
      title: "Queue",
      classes: "id",
      renderCell: ({ queue }) => renderLink(queue, "/queue", { name: queue }),
    },
    {
      title: "State",
      renderCell: ({ state }) => (state ? renderBadge(state) : renderBadge("deleted", "neutral")),
    },
    {
      title: "Result",
      classes: "wide.desktop-only",
      renderCell: ({ result }) => h("div.code.line", formatPreview(result ?? "")),
    },
  ];
  const title =
    total > after.length ? `Depends on ${formatCount(total)} jobs, first these` : "Depends on";
  return (
    total > 0 &&
    renderCard(
      title,
      renderTable(columns, after, ({ queue, id }) => JSON.stringify([queue, id])),
    )
  );
}

function renderPayload(page, queue, job) {
  const editButton = renderEditPayloadButton(queue, job);
  return job.payload === null
    ? renderCard(
        "Payload",
        renderEmptyState(
          "The payload was dropped",
          "Payloads of finished jobs are dropped to free memory.",
        ),
        editButton,
      )
    : renderViewer(page, "Payload", job.payload, job["payload-size"], editButton);
}

export function openJobPage(page) {
  const { queue = "", id = "" } = page.params;
  page.setTitle(`Job ${formatName(id)}`);
  let initialState;

  return async () => {
    const job = await call("JOB.GET", queue, id, "PREVIEW", MAX_PREVIEW_BYTES);
    // The breadcrumb links to the list of the job's state when the page was opened.
    initialState ??= job?.state;
    const breadcrumbs = [
      renderLink("Queues", "/queues"),
      renderLink(queue, "/queue", { name: queue, state: initialState }),
    ];
    if (!job) {
      const emptyState = renderEmptyState(
        "There is no such job",
        "It may have been deleted, or removed after its retention time. A generated id starts with @.",
      );
      return patchChildren(
        page.view,
        renderHeading(formatName(id), { breadcrumbs }),
        renderCard("", emptyState),
      );
    }
    patchChildren(
      page.view,
      renderHeading(formatName(id), {
        breadcrumbs,
        badges: [
          renderBadge(job.state),
          job.cancelling === 1 && renderBadge("cancelling", "warning"),
          job["result-lost"] === 1 && renderBadge("result lost", "warning"),
        ],
        actions: renderJobButtons(queue, job),
      }),
      h(
        "div.with-sidebar",
        h(
          "div.stack",
          renderPayload(page, queue, job),
          job.result !== null && renderViewer(page, "Result", job.result, job["result-size"]),
          job.progress !== null && renderViewer(page, "Progress", job.progress),
          renderErrors(job),
          renderParents(job),
        ),
        renderCard("Details", renderDetails(job)),
      ),
    );
  };
}
