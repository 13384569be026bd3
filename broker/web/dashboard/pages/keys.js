import { callBatch, ignoreErrorReply } from "../api.js";
import { toGlob } from "../bytes.js";
import { h, patchChildren } from "../dom.js";
import { formatCount, formatDuration, pluralize } from "../format.js";
import { Pager, scanPage } from "../parts/paging.js";
import {
  renderBadge,
  renderCard,
  renderEmptyState,
  renderHeading,
  renderLink,
  renderSearchBox,
  renderTable,
} from "../parts/widgets.js";
import { getCurrentDatabase } from "../route.js";
import { samples } from "../samples.js";

const TYPES = ["string", "list", "hash", "set", "zset", "stream", "queue"];

export function renderActorBadge(actor) {
  if (actor.suspended) return renderBadge("suspended", "error");
  return renderBadge(actor.state, actor.state === "live" ? "success" : "neutral");
}

const makeCountColumn = (title, field) => ({
  title,
  classes: "number.desktop-only",
  renderCell: (actor) => h(actor[field] > 0 ? "span" : "span.faint", formatCount(actor[field])),
});

const COLUMNS = [
  { title: "Key", classes: "wide", renderCell: ({ name }) => renderLink(name, "/key", { name }) },
  { title: "Type", renderCell: ({ type }) => type },
  {
    title: "Expires in",
    classes: "number.desktop-only",
    renderCell: ({ ttl }) => (ttl > 0 ? formatDuration(ttl) : h("span.faint", "–")),
  },
  { title: "Actor", renderCell: renderActorBadge },
  makeCountColumn("Waiters", "waiters"),
  makeCountColumn("Watchers", "watchers"),
  makeCountColumn("Restarts", "restarts"),
];

export function openKeysPage(page) {
  const [list, totalLabel] = [h("div"), h("span.muted")];
  const search = renderSearchBox("Filter by name", page.params.filter, (filter) =>
    page.update({ filter }),
  );
  const typeSelector = h(
    "select",
    {
      "aria-label": "Type",
      onchange: ({ target }) => page.update({ type: target.value || undefined }),
    },
    h("option", { value: "" }, "All types"),
    TYPES.map((type) => h("option", { selected: type === page.params.type }, type)),
  );
  page.view.append(
    renderHeading("Keys", {
      description: "Each key has an actor, which is resting while no client waits on it.",
    }),
    renderCard("", h("div.toolbar", search, typeSelector, h("span.grow"), totalLabel), list),
  );
  const pager = new Pager(page);

  return async () => {
    const { filter, type } = page.params;
    const { items, next, isSearching } = await scanPage(
      pager,
      ["SCAN"],
      ["MATCH", toGlob(filter), ...(type ? ["TYPE", type] : [])],
    );
    // Also look up the filter as an exact name, which needs no scan.
    const exactNames = filter && !type && !filter.includes("*") ? [filter] : [];
    const names = [...new Set([...exactNames, ...items.sort()])];
    const actors = (await callBatch(names.map((name) => ["ACTOR", "PEEK", name]))).filter(
      ignoreErrorReply,
    );
    const emptyState = isSearching
      ? renderEmptyState("Searching…")
      : filter || type
        ? renderEmptyState("No key matches", "Type part of a name, or a pattern with *.")
        : renderEmptyState(
            `No keys in database ${getCurrentDatabase()} yet`,
            "Any Redis client can make one:",
            "SET greeting hello",
          );
    const keyCount = samples.at(-1)?.[`db${getCurrentDatabase()}`]?.keys;
    patchChildren(totalLabel, keyCount > 0 && `${pluralize(keyCount, "key")} in all`);
    patchChildren(
      list,
      renderTable(COLUMNS, actors, ({ name }) => name, emptyState),
      pager.renderControls(next),
    );
  };
}
