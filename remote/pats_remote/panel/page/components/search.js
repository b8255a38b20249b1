// Incremental song search.

import { coalesceCalls, runQuery } from "../commands.js";
import { createEmptyState, createScrollArea } from "./controls.js";
import { h, setChildren } from "./dom.js";
import { createIcon } from "./icons.js";

const MAX_RESULTS = 40;
const IMMEDIATE_ROW_COUNT = 12;
const DEFERRED_ROW_DELAY_MS = 250; // rows below the fold are created only when typing pauses

/** @param {(song: Song) => HTMLElement} createRow @param {(text: string) => void} [onInput] */
export function createSearchBox(createRow, onInput) {
  const input = h("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Song, artist or album",
    maxlength: 200,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const results = createScrollArea("search-results");
  let timeoutId = 0;
  const runSearch = coalesceCalls(async () => {
    const text = input.value.trim();
    const songs = text ? (await runQuery("search", { text, limit: MAX_RESULTS }))?.songs : undefined;
    clearTimeout(timeoutId);
    if (!songs?.length) {
      const message = `No title, artist or album is like “${text}”.`;
      return setChildren(results, songs && createEmptyState("search", "Nothing found", message));
    }
    const list = h("ul", { "aria-label": "Songs found" }, ...songs.slice(0, IMMEDIATE_ROW_COUNT).map(createRow));
    timeoutId = setTimeout(
      () => list.append(...songs.slice(IMMEDIATE_ROW_COUNT).map(createRow)),
      DEFERRED_ROW_DELAY_MS,
    );
    results.scrollTop = 0;
    setChildren(results, list);
  });
  input.addEventListener("input", () => {
    runSearch();
    onInput?.(input.value.trim());
  });
  input.addEventListener("keyup", (event) => event.key === "Enter" && results.querySelector("button")?.focus());
  const element = h("div", { class: "search", role: "search" }, createIcon("search"), input);
  return { element, input, results, runSearch };
}
