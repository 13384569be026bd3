// Actions on jobs and queues. Destructive actions require confirmation.

import { call, bindCurrentDatabase } from "../api.js";
import { toBytes, toText } from "../bytes.js";
import { h } from "../dom.js";
import { pluralize } from "../format.js";
import { makeHref } from "../route.js";
import { runAction, showDialog, renderField } from "./dialogs.js";
import { renderButton, formatName } from "./widgets.js";

/** Other clients' commands run between the batches of a purge or a redrive. */
const JOBS_PER_BATCH = 1000;

export const hasFailed = (state) => ["dead", "cancelled", "expired"].includes(state);
export const hasEnded = (state) => state === "done" || hasFailed(state);

/** Renders a queue name input, unless `queue`, which may be binary, is given. */
export const renderQueueField = (queue) =>
  queue === undefined && renderField("Queue", "queue", { required: true, wide: true });

export const renderPayloadField = (text) =>
  renderField("Payload", "payload", {
    tag: "textarea",
    rows: 6,
    wide: true,
    spellcheck: "false",
    text,
  });

/** Converts `options` to command arguments, omitting empty values. */
export const toOptionArgs = (options) =>
  Object.entries(options).flatMap(([name, value]) => (value ? [name, toBytes(String(value))] : []));

export const renderAddJobButton = (queue) =>
  renderButton("Add job", () => showAddJobDialog(queue), { classes: "primary", icon: "plus" });

function showAddJobDialog(queue) {
  showDialog({
    title: queue === undefined ? "Add a job" : `Add a job to ${formatName(queue)}`,
    body: h(
      "div.fields",
      renderQueueField(queue),
      renderPayloadField(),
      renderField("Id", "id", { placeholder: "generated" }),
      renderField("Group", "group", { placeholder: "none" }),
      renderField("Priority", "priority", { type: "number", placeholder: "the queue's" }),
      renderField("Delay in seconds", "delay", {
        type: "number",
        min: 0,
        step: "any",
        placeholder: "the queue's",
      }),
    ),
    action: "Add job",
    async submit({ queue: queueInput, payload, id, group, priority, delay }) {
      const name = queue ?? toBytes(queueInput);
      const DELAY = delay && String(Math.round(delay * 1000));
      const options = toOptionArgs({ ID: id, GROUP: group, PRIORITY: priority, DELAY });
      if (id && (await call("JOB.GET", name, toBytes(id), "PREVIEW", 0)))
        throw new Error(`The queue already has a job with id ${id}.`);
      const jobId = await call("JOB.ADD", name, toBytes(payload), ...options);
      if (queue === undefined) location.hash = makeHref("/queue", { name });
      return `Added job ${formatName(jobId)}.`;
    },
  });
}

/** Returns null unless the payload survives a round trip through a textarea. */
export function renderEditPayloadButton(queue, job) {
  const payload = job.payload ?? "";
  const text = payload.length === job["payload-size"] ? toText(payload) : null;
  if (text === null || /[\r\0]/.test(text) || ["active", "done"].includes(job.state)) return null;
  const showEditDialog = () =>
    showDialog({
      title: `Edit job ${formatName(job.id)}`,
      body: renderPayloadField(text),
      action: "Save",
      submit: ({ payload }) =>
        call("JOB.UPDATE", queue, job.id, "PAYLOAD", toBytes(payload)).then(() => "Saved."),
    });
  return renderButton("Edit", showEditDialog, { classes: "small" });
}

export function renderJobButtons(queue, { id, state, cancelling }, classes = "") {
  const subject = `job ${formatName(id)}`;
  const makeCommandHandler =
    (command, ...options) =>
    () =>
      runAction(
        async () => `Job ${formatName(id)} is ${await call(command, queue, id, ...options)}.`,
      );
  const makeConfirmHandler = (action, command, consequence, pastTense) => () =>
    showDialog({
      title: `${action} ${subject}?`,
      body: h("p", consequence),
      action: `${action} job`,
      danger: true,
      submit: () => call(command, queue, id).then(() => `${pastTense} ${subject}.`),
    });
  const confirmCancel = makeConfirmHandler(
    "Cancel",
    "JOB.CANCEL",
    "It will not run, or its worker will be told to stop. Jobs that wait for it end dead.",
    "Cancelled",
  );
  const confirmDelete = makeConfirmHandler(
    "Delete",
    "JOB.DEL",
    "Its payload, result and errors will be deleted permanently. Unless it is done, jobs that wait for it end dead.",
    "Deleted",
  );
  return [
    hasFailed(state) && renderButton("Retry", makeCommandHandler("JOB.RETRY"), { classes }),
    state === "delayed" &&
      renderButton("Run now", makeCommandHandler("JOB.UPDATE", "DELAY", 0), { classes }),
    !hasEnded(state) &&
      renderButton("Cancel", confirmCancel, { classes, disabled: cancelling === 1 }),
    renderButton("Delete", confirmDelete, { classes: `${classes}.destructive` }),
  ];
}

export function renderPauseButton(queue, isPaused) {
  const [label, pastTense] = isPaused ? ["Resume", "Resumed"] : ["Pause", "Paused"];
  const command = `QUEUE.${label.toUpperCase()}`;
  const run = () =>
    runAction(() => call(command, queue).then(() => `${pastTense} ${formatName(queue)}.`));
  return renderButton(label, run, { icon: isPaused ? "play" : "pause" });
}

/** Deletes at most `total` jobs, the count shown to the user, even if more are added. */
export function confirmPurge(queue, state, total) {
  const run = bindCurrentDatabase();
  showDialog({
    title: `Delete ${pluralize(total, `${state} job`)}?`,
    body: h(
      "p",
      `They will be deleted permanently from ${formatName(queue)}. Jobs that wait for them end dead.`,
    ),
    action: "Delete jobs",
    danger: true,
    async submit(_, reportProgress) {
      let deletedCount = 0;
      for (
        let batchCount = 1;
        batchCount > 0 && deletedCount < total && reportProgress(deletedCount, total);
        deletedCount += batchCount
      )
        batchCount = await run(
          "QUEUE.PURGE",
          queue,
          state,
          "COUNT",
          Math.min(JOBS_PER_BATCH, total - deletedCount),
        );
      return `Deleted ${pluralize(deletedCount, "job")}.`;
    },
  });
}

/** Scans at most `total` jobs, so that a job that fails again is not retried twice. */
export function confirmRedrive(queue, total) {
  const run = bindCurrentDatabase();
  showDialog({
    title: `Retry ${pluralize(total, "dead job")}?`,
    body: h("p", `Each will run again in ${formatName(queue)}, with its attempt count reset.`),
    action: "Retry jobs",
    async submit(_, reportProgress) {
      let [scannedCount, retriedCount, cursor] = [0, 0, "0"];
      do {
        const count = Math.min(JOBS_PER_BATCH, total - scannedCount);
        const [next, batchCount] = await run(
          "QUEUE.REDRIVE",
          queue,
          "CURSOR",
          cursor,
          "COUNT",
          count,
        );
        [scannedCount, retriedCount, cursor] = [
          scannedCount + count,
          retriedCount + batchCount,
          next,
        ];
      } while (cursor !== "0" && scannedCount < total && reportProgress(scannedCount, total));
      const suffix =
        retriedCount < scannedCount
          ? " Any that are left have a failed parent or a unique key in use."
          : "";
      return `Retried ${pluralize(retriedCount, "job")}.${suffix}`;
    },
  });
}
