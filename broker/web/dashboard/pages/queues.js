import { rankQueues } from "../api.js";
import { toGlob } from "../bytes.js";
import { h, patchChildren } from "../dom.js";
import { formatCount, pluralize } from "../format.js";
import { renderAddJobButton } from "../parts/job_actions.js";
import { PAGE_SIZE, Pager } from "../parts/paging.js";
import { RateTracker, renderNoQueues, renderQueueTable } from "../parts/queue_table.js";
import { renderCard, renderEmptyState, renderHeading, renderSearchBox } from "../parts/widgets.js";

export function openQueuesPage(page) {
  const [list, totalLabel] = [h("div"), h("span.muted")];
  const search = renderSearchBox("Filter by name", page.params.filter, (filter) =>
    page.update({ filter }),
  );
  page.view.append(
    renderHeading("Queues", { actions: renderAddJobButton() }),
    renderCard("", h("div.toolbar", search, h("span.grow"), totalLabel), list),
  );
  const pager = new Pager(page);
  const rates = new RateTracker();

  return async () => {
    const { filter, sort = "name" } = page.params;
    const after = pager.getPosition(filter, sort);
    const offset = pager.pageIndex * PAGE_SIZE;
    const { queues, total } = await rankQueues(
      ...[PAGE_SIZE, "MATCH", toGlob(filter)],
      ...(sort === "name" ? [] : ["BY", sort]),
      ...(after ? ["AFTER", after.rank, after.name] : []),
    );
    rates.measure(queues);
    const getSortState = (sortKey) => ({
      order: sortKey === sort && (sort === "name" ? "ascending" : "descending"),
      onSelect: () => page.update({ sort: sortKey }),
    });
    const emptyState = filter
      ? renderEmptyState("No queue matches", "Type part of a name, or a pattern with *.")
      : renderNoQueues();
    const range = `${formatCount(offset + 1)} to ${formatCount(offset + queues.length)}`;
    patchChildren(totalLabel, pluralize(offset + total, "queue"));
    patchChildren(
      list,
      renderQueueTable(queues, emptyState, getSortState),
      pager.renderControls(total > queues.length && queues.at(-1), range),
    );
  };
}
