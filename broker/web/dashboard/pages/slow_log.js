import { call } from "../api.js";
import { toDisplayText } from "../bytes.js";
import { h, patchChildren } from "../dom.js";
import { formatDuration } from "../format.js";
import { showDialog } from "../parts/dialogs.js";
import {
  renderButton,
  renderCard,
  renderEmptyState,
  renderHeading,
  renderTable,
  renderTimestamp,
} from "../parts/widgets.js";

const MAX_ENTRIES = 128;

const formatArgument = (bytes) =>
  /^[^\s"]+$/.test(bytes) ? toDisplayText(bytes, true) : `"${toDisplayText(bytes, true)}"`;

const COLUMNS = [
  {
    title: "Took",
    classes: "number.name",
    renderCell: ({ microseconds }) => formatDuration(microseconds / 1000),
  },
  {
    title: "Command",
    classes: "wide.wrapped.code",
    renderCell: ({ args }) => args.map(formatArgument).join(" "),
  },
  {
    title: "Client",
    classes: "desktop-only.id",
    renderCell: ({ name, address }) => toDisplayText(name || address),
  },
  { title: "When", renderCell: ({ seconds }) => renderTimestamp(seconds * 1000) },
];

const confirmClear = () =>
  showDialog({
    title: "Clear the slow log?",
    body: h("p", "Its entries will be deleted for all users."),
    action: "Clear log",
    danger: true,
    submit: () => call("SLOWLOG", "RESET").then(() => "Cleared the slow log."),
  });

export function openSlowLogPage(page) {
  const list = h("div");
  const description = "Commands that kept other clients waiting, latest first.";
  page.view.append(
    renderHeading("Slow log", {
      description,
      actions: renderButton("Clear", confirmClear, { classes: "destructive" }),
    }),
    list,
  );

  return async () => {
    const entries = (await call("SLOWLOG", "GET", MAX_ENTRIES)).map(
      ([id, seconds, microseconds, args, address, name]) => ({
        id,
        seconds,
        microseconds,
        args,
        address,
        name,
      }),
    );
    const emptyState = renderEmptyState(
      "No slow commands",
      "A command is listed if it takes longer than a threshold, in microseconds:",
      "CONFIG SET slowlog-log-slower-than 1000",
    );
    patchChildren(
      list,
      renderCard(
        "",
        renderTable(COLUMNS, entries, ({ id }) => id, emptyState),
      ),
    );
  };
}
