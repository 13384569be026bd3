// Shared UI components.

import { toDisplayText, toBytes, toText } from "../bytes.js";
import { h } from "../dom.js";
import { formatRelativeTime, formatDateTime } from "../format.js";
import { makeHref } from "../route.js";
import { getServerTime } from "../samples.js";
import { renderIcon } from "./icons.js";

const MAX_NAME_BYTES = 300;

export const renderButton = (
  label,
  onclick,
  { classes = "", icon: name, tooltip, disabled = false } = {},
) =>
  h(
    `button.${classes}`,
    { type: "button", title: tooltip, disabled, onclick },
    name && renderIcon(name),
    h("span", label),
  );

/** Formats a user-supplied name for display, truncated to MAX_NAME_BYTES. */
export const formatName = (bytes) =>
  bytes === ""
    ? "(empty name)"
    : toDisplayText(bytes.slice(0, MAX_NAME_BYTES), bytes.length > MAX_NAME_BYTES) +
      (bytes.length > MAX_NAME_BYTES ? "…" : "");

export const renderLink = (bytes, path, params) =>
  h("a.name", { href: makeHref(path, params), title: formatName(bytes) }, formatName(bytes));

/** `breadcrumbs` has the links to the parent pages. */
export const renderHeading = (title, { breadcrumbs = [], badges, description, actions } = {}) =>
  h(
    "header.heading",
    h(
      "div",
      breadcrumbs.length > 0 && h("nav.breadcrumbs", { "aria-label": "Pages above" }, breadcrumbs),
      h("div.row", h("h1", title), badges),
      description && h("p.muted", description),
    ),
    h("div.row", actions),
  );

export const renderCard = (title, ...children) =>
  h("section.card", { key: title }, title && h("h2", title), children);

/** `tone` is a job state, or success, warning, error or neutral. */
export const renderBadge = (label, tone = label) => h(`span.badge.tone-${tone}`, label);

export const renderNotice = (tone, ...children) => h(`div.notice.tone-${tone}`, children);

export const renderTile = (label, value, { caption, tone = "neutral", url } = {}) =>
  h(
    `${url ? "a" : "div"}.tile.tone-${tone}`,
    { href: url },
    h("span.label", label),
    h("strong", value),
    h("span.muted", caption),
  );

export const renderEmptyState = (title, description, command) =>
  h("div.empty", h("strong", title), h("p", description), command && h("code", command));

/** Renders `[label, value]` pairs, omitting those without a value. */
export const renderProperties = (pairs) =>
  h(
    "dl.properties",
    pairs
      .filter(([, value]) => value !== null && value !== undefined && value !== false)
      .map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );

export const renderTimestamp = (unixMs) =>
  unixMs
    ? h("time", { title: formatDateTime(unixMs) }, formatRelativeTime(unixMs - getServerTime()))
    : "–";

/**
 * A column is `{ title, renderCell(row), classes, sort }`. `classes` is dot-separated and may
 * include `number`, `wide` (takes the remaining width) and `desktop-only`. With `sort`, the title
 * is a button.
 */
export function renderTable(columns, rows, getKey, emptyState) {
  if (rows.length === 0) return emptyState;
  const visibleColumns = columns.filter(Boolean);
  const renderHeader = ({ title, classes = "", sort }) =>
    h(
      `th.${classes}`,
      { scope: "col", "aria-sort": sort?.order },
      sort ? renderButton(title, sort.onSelect, { classes: "sort" }) : title,
    );
  const renderRow = (row) =>
    h(
      "tr",
      { key: getKey(row) },
      visibleColumns.map(({ renderCell, classes = "" }) => h(`td.${classes}`, renderCell(row))),
    );
  return h(
    "div.scroll",
    h(
      "table",
      h("thead", h("tr", visibleColumns.map(renderHeader))),
      h("tbody", rows.map(renderRow)),
    ),
  );
}

/** Renders a single-selection button group. A choice is `[value, ...label]`. */
export const renderChoices = (classes, label, choices, selected, onSelect) =>
  h(
    `div.${classes}`,
    { role: "group", "aria-label": label },
    choices.map(([value, ...text]) =>
      h(
        "button",
        {
          type: "button",
          "aria-pressed": String(value === selected),
          onclick: () => onSelect(value),
        },
        text,
      ),
    ),
  );

/** Calls `onChange` with the input as bytes, debounced. */
export function renderSearchBox(label, initial, onChange) {
  let timer;
  const oninput = ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(() => onChange(toBytes(target.value) || undefined), 200);
  };
  const value = toText(initial ?? "") ?? "";
  return h("input", { type: "search", placeholder: label, "aria-label": label, value, oninput });
}

/** Renders a form that calls `onSubmit` with its input as bytes. */
export function renderLookupForm(label, action, onSubmit) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit(toBytes(event.target.elements[0].value));
  };
  return h(
    "form.row.lookup",
    { onsubmit },
    h("input", { type: "search", placeholder: label, "aria-label": label, required: true }),
    h("button", action),
  );
}

/** The columns that identify a connection. */
export const CONNECTION_COLUMNS = [
  {
    title: "Connection",
    classes: "wide",
    renderCell: (peer) => (peer.name ? toDisplayText(peer.name) : `#${peer.id}`),
  },
  {
    title: "Address",
    classes: "desktop-only.code",
    renderCell: (peer) => toDisplayText(peer.address),
  },
  {
    title: "Library",
    classes: "desktop-only",
    renderCell: (peer) => toDisplayText(peer.library ?? "") || "–",
  },
];
