import { call, callBatch, checkReply } from "../api.js";
import { toDisplayText } from "../bytes.js";
import { h, patchChildren } from "../dom.js";
import { formatCount, formatDuration } from "../format.js";
import { runAction } from "../parts/dialogs.js";
import { renderViewer } from "../parts/viewer.js";
import {
  renderBadge,
  renderButton,
  renderCard,
  renderEmptyState,
  renderProperties,
  renderHeading,
  renderLink,
  formatName,
  renderTable,
} from "../parts/widgets.js";
import { renderActorBadge } from "./keys.js";

const MAX_PREVIEW_BYTES = 64 * 1024;
const MAX_PREVIEW_ITEMS = 50;

const toPairs = (flat) =>
  flat.flatMap((item, index) => (index % 2 === 0 ? [[item, flat[index + 1]]] : []));

/** For each type: the size command, the read command, and the conversion of its reply to rows. */
const COLLECTIONS = {
  list: {
    size: "LLEN",
    readCommand: ["LRANGE", 0, MAX_PREVIEW_ITEMS - 1],
    titles: ["Index", "Item"],
    toRows: (items) => items.map((item, index) => [String(index), item]),
  },
  hash: {
    size: "HLEN",
    readCommand: ["HSCAN", 0, "COUNT", MAX_PREVIEW_ITEMS],
    titles: ["Field", "Value"],
    toRows: ([, flat]) => toPairs(flat),
  },
  set: {
    size: "SCARD",
    readCommand: ["SSCAN", 0, "COUNT", MAX_PREVIEW_ITEMS],
    titles: ["Member"],
    toRows: ([, members]) => members.map((member) => [member]),
  },
  zset: {
    size: "ZCARD",
    readCommand: ["ZRANGE", 0, MAX_PREVIEW_ITEMS - 1, "WITHSCORES"],
    titles: ["Score", "Member"],
    toRows: (pairs) => pairs.map(([member, score]) => [score, member]),
  },
  stream: {
    size: "XLEN",
    readCommand: ["XREVRANGE", "+", "-", "COUNT", MAX_PREVIEW_ITEMS],
    titles: ["Id, latest first", "Fields"],
    toRows: (entries) =>
      entries.map(([id, flat]) => [
        id,
        toPairs(flat)
          .map((pair) => pair.join("="))
          .join("  "),
      ]),
  },
};

async function renderValue(page, name, type) {
  if (type === "string") {
    const [size, bytes] = (
      await callBatch([
        ["STRLEN", name],
        ["GETRANGE", name, 0, MAX_PREVIEW_BYTES - 1],
      ])
    ).map(checkReply);
    return renderViewer(page, "Value", bytes, size);
  }
  if (type === "queue")
    return renderCard(
      "",
      renderEmptyState("This key is a job queue", renderLink("Open the queue", "/queue", { name })),
    );
  if (type === "none")
    return renderCard(
      "",
      renderEmptyState(
        "This key has no value",
        "Its actor exists because clients are waiting on it.",
      ),
    );
  const { size, readCommand, titles, toRows } = COLLECTIONS[type];
  const [total, items] = (
    await callBatch([
      [size, name],
      [readCommand[0], name, ...readCommand.slice(1)],
    ])
  ).map(checkReply);
  const rows = toRows(items).slice(0, MAX_PREVIEW_ITEMS);
  const columns = titles.map((title, index) => ({
    title,
    classes: index === titles.length - 1 ? "code.wide.wrapped" : "code.id",
    renderCell: (row) => row[index] && formatName(row[index]),
  }));
  const title =
    rows.length < total ? `Value: ${rows.length} of ${formatCount(total)} items` : "Value";
  return renderCard(
    title,
    renderTable(columns, rows, (row) => row.join()),
  );
}

export function openKeyPage(page) {
  const { name = "" } = page.params;
  page.setTitle(formatName(name));
  const resume = () =>
    runAction(() => call("ACTOR", "RESUME", name).then(() => "The key accepts writes again."));

  return async () => {
    const breadcrumbs = [renderLink("Keys", "/keys")];
    const actor = await call("ACTOR", "PEEK", name);
    if (!actor)
      return patchChildren(
        page.view,
        renderHeading(formatName(name), { breadcrumbs }),
        renderCard(
          "",
          renderEmptyState("There is no such key", "It may have been deleted, or have expired."),
        ),
      );
    const { type, ttl } = actor;
    const contents = await renderValue(page, name, type).catch((error) =>
      renderCard("", renderEmptyState("The value cannot be shown", error.message)),
    );
    const properties = renderProperties([
      ["State", renderActorBadge(actor)],
      ["Actor id", actor.id],
      ["Waiters", formatCount(actor.waiters)],
      ["Watchers", formatCount(actor.watchers)],
      ["Restarts", formatCount(actor.restarts)],
      ["Last failure", actor["last-failure"] && toDisplayText(actor["last-failure"])],
      ["Expires in", ttl > 0 && formatDuration(ttl)],
    ]);
    patchChildren(
      page.view,
      renderHeading(formatName(name), {
        breadcrumbs,
        badges: renderBadge(type, "neutral"),
        actions:
          actor.suspended === 1 &&
          renderButton("Resume", resume, { classes: "primary", icon: "play" }),
      }),
      h("div.with-sidebar", contents, renderCard("Actor", properties)),
    );
  };
}
