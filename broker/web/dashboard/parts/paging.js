import { call } from "../api.js";
import { h } from "../dom.js";
import { renderButton } from "./widgets.js";

export const PAGE_SIZE = 50;
const MAX_SCAN_CALLS = 10;

/** Pagination over forward-only cursors. Keeps a stack of positions for the Previous button. */
export class Pager {
  #positions = [];
  #query;

  constructor(page) {
    this.page = page;
  }

  /** Returns the page's start, or undefined on the first page. A new `query` resets the pager. */
  getPosition(...query) {
    if (JSON.stringify(query) !== this.#query) this.#positions = [];
    this.#query = JSON.stringify(query);
    return this.#positions.at(-1);
  }

  get pageIndex() {
    return this.#positions.length;
  }

  /** Replaces the current position with `position`. */
  skipTo(position) {
    this.#positions.splice(-1, 1, position);
    this.page.refresh();
  }

  /** `next` is the position of the next page; falsy or the cursor "0" on the last page. */
  renderControls(next, summary) {
    const positions = this.#positions;
    const makeNavigationHandler = (newPositions) => () => {
      this.#positions = newPositions;
      this.page.refresh();
    };
    const isLast = !next || next === "0";
    if (isLast && positions.length === 0) return null;
    return h(
      "footer.pager",
      h("span.muted", summary ?? `Page ${positions.length + 1}`),
      renderButton("Previous", makeNavigationHandler(positions.slice(0, -1)), {
        disabled: positions.length === 0,
      }),
      renderButton("Next", makeNavigationHandler([...positions, next]), { disabled: isLast }),
    );
  }
}

/**
 * Returns one page of a SCAN-like `command`, using at most MAX_SCAN_CALLS calls. If they find
 * nothing, advances `pager` and sets `isSearching` in the result.
 */
export async function scanPage(pager, command, options) {
  let { cursor = "0", skip = 0 } = pager.getPosition(command, options) ?? {};
  const items = [];
  const count = options.join() === "MATCH,*" ? PAGE_SIZE : 2000;
  for (let step = 0; step < MAX_SCAN_CALLS; step++) {
    const [nextCursor, batch] = await call(...command, cursor, ...options, "COUNT", count);
    const pageItems = batch.slice(skip, skip + PAGE_SIZE - items.length);
    items.push(...pageItems);
    if (skip + pageItems.length < batch.length)
      return { items, next: { cursor, skip: skip + pageItems.length } };
    if (nextCursor === "0") return { items };
    [cursor, skip] = [nextCursor, 0];
  }
  const isSearching = items.length === 0;
  if (isSearching) pager.skipTo({ cursor });
  return { items, isSearching, next: { cursor } };
}
