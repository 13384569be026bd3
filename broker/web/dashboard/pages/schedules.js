import { callBatch, ignoreErrorReply, rankQueues } from "../api.js";
import { toGlob } from "../bytes.js";
import { h, patchChildren } from "../dom.js";
import {
  renderAddScheduleButton,
  renderCronTable,
  makeUpcomingCommand,
} from "../parts/cron_table.js";
import { PAGE_SIZE, Pager } from "../parts/paging.js";
import { renderCard, renderHeading, renderSearchBox } from "../parts/widgets.js";

const SCHEDULES_PER_QUEUE = 20;

export function openSchedulesPage(page) {
  const list = h("div");
  const search = renderSearchBox("Filter by queue", page.params.filter, (filter) =>
    page.update({ filter }),
  );
  page.view.append(
    renderHeading("Schedules", {
      description: "Jobs that are added on a cron schedule, soonest first.",
      actions: renderAddScheduleButton(),
    }),
    renderCard("", h("div.toolbar", search), list),
  );
  const pager = new Pager(page);

  return async () => {
    const after = pager.getPosition(page.params.filter);
    const { queues } = await rankQueues(
      ...[PAGE_SIZE + 1, "MATCH", toGlob(page.params.filter), "BY", "cron"],
      ...(after ? ["AFTER", after.rank, after.name] : []),
    );
    const scheduled = queues.filter(({ rank: scheduleCount }) => scheduleCount > 0);
    const listed = scheduled.slice(0, PAGE_SIZE);
    const replies = await callBatch(
      listed.map(({ name }) => makeUpcomingCommand(name, SCHEDULES_PER_QUEUE)),
    );
    const entries = listed
      .flatMap(({ name }, index) =>
        (ignoreErrorReply(replies[index])?.[1] ?? []).map((entry) => ({ ...entry, queue: name })),
      )
      .sort((a, b) => (a.next ?? Infinity) - (b.next ?? Infinity));
    patchChildren(
      list,
      renderCronTable(entries, true),
      listed.some(({ rank: scheduleCount }) => scheduleCount > SCHEDULES_PER_QUEUE) &&
        h(
          "p.muted.toolbar",
          `Only the next ${SCHEDULES_PER_QUEUE} of each queue are here. A queue's own page has them all.`,
        ),
      pager.renderControls(
        scheduled.length > PAGE_SIZE && listed.at(-1),
        `Page ${pager.pageIndex + 1} of the queues with schedules`,
      ),
    );
  };
}
