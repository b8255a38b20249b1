// A paged list that creates elements only for the rows near the viewport.

import { coalesceCalls } from "../commands.js";
import { h } from "./dom.js";

const PAGE_SIZE = 50;
const MAX_CACHED_PAGES = 40;
const OVERSCAN_ROWS = 5;
const MAX_HEIGHT_PX = 8_000_000; // browsers limit element height; a longer list scales its scroll offset

/**
 * @template T
 * @param {AbortSignal} abortSignal
 * @param {(offset: number, limit: number) => Promise<{items: T[], total: number} | null>} loadPage
 * @param {(item: T) => HTMLElement} createRow
 */
export function createVirtualList(abortSignal, loadPage, createRow) {
  const list = h("ul", { class: "virtual-list" });
  const element = h("div", { class: "scroll-area" }, list);
  /** @type {Map<number, T[]>} */
  const pages = new Map();
  /** @type {Map<number, HTMLElement>} */
  const rows = new Map();
  let itemCount = 0;

  function computeLayout() {
    const { clientHeight, scrollTop } = element;
    const rowPx = parseFloat(getComputedStyle(list).lineHeight); // lists.css sets line-height to the row height
    const heightPx = Math.min(itemCount * rowPx, MAX_HEIGHT_PX);
    const scrollScale = heightPx < MAX_HEIGHT_PX ? 1 : (itemCount * rowPx - clientHeight) / (heightPx - clientHeight);
    const topPx = scrollTop * scrollScale;
    const firstIndex = Math.max(0, Math.floor(topPx / rowPx) - OVERSCAN_ROWS);
    const lastIndex = Math.min(itemCount - 1, Math.ceil((topPx + clientHeight) / rowPx) + OVERSCAN_ROWS);
    return { rowPx, heightPx, scrollScale, firstIndex, lastIndex, offsetPx: scrollTop - topPx };
  }

  function renderRows() {
    const { rowPx, heightPx, firstIndex, lastIndex, offsetPx } = computeLayout();
    list.style.height = `${heightPx}px`;
    for (const [index, row] of rows) {
      if (index >= firstIndex && index <= lastIndex) continue;
      row.remove();
      rows.delete(index);
    }
    // Existing rows are never reinserted, which preserves focus and tab order.
    let nextRow = null;
    for (let index = lastIndex; index >= firstIndex; index--) {
      const item = pages.get(Math.floor(index / PAGE_SIZE))?.[index % PAGE_SIZE];
      if (item && !rows.has(index)) rows.set(index, list.insertBefore(createRow(item), nextRow));
      const row = rows.get(index);
      if (!row) continue;
      row.style.top = `${index * rowPx + offsetPx}px`;
      nextRow = row;
    }
  }

  const loadMissingPages = coalesceCalls(async () => {
    const { firstIndex, lastIndex } = computeLayout();
    const lastPageIndex = Math.floor(Math.max(lastIndex, firstIndex) / PAGE_SIZE);
    for (let pageIndex = Math.floor(firstIndex / PAGE_SIZE); pageIndex <= lastPageIndex; pageIndex++) {
      const page =
        pages.has(pageIndex) || abortSignal.aborted ? null : await loadPage(pageIndex * PAGE_SIZE, PAGE_SIZE);
      if (!page) continue;
      if (pages.size >= MAX_CACHED_PAGES) pages.delete([...pages.keys()][0]);
      pages.set(pageIndex, page.items);
      itemCount = page.total;
      renderRows();
    }
  });

  function updateViewport() {
    if (!element.isConnected || !element.clientHeight) return;
    renderRows();
    return loadMissingPages();
  }

  element.addEventListener("scroll", updateViewport, { passive: true });
  const resizeObserver = new ResizeObserver(updateViewport);
  resizeObserver.observe(element);
  abortSignal.addEventListener("abort", () => resizeObserver.disconnect());

  return {
    element,
    /** @param {number} index */
    scrollToIndex(index) {
      const { rowPx, scrollScale } = computeLayout();
      element.scrollTop = (index * rowPx) / scrollScale;
    },
    reloadItems() {
      pages.clear();
      rows.clear();
      list.replaceChildren();
      updateViewport();
    },
  };
}
