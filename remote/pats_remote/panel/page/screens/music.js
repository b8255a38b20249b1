// The library: presets, search, and browsing by artist, album, genre or song.

import { runCommand, runQuery } from "../commands.js";
import {
  createBackHeading,
  createChips,
  createIconButton,
  createScreen,
  createScrollArea,
  createSelect,
} from "../components/controls.js";
import { createCover } from "../components/cover.js";
import { h, setChildren } from "../components/dom.js";
import { capitalizeText, formatCount, joinWithDots } from "../components/format.js";
import { createIcon } from "../components/icons.js";
import { createEmptyLibraryView, createPresets } from "../components/presets.js";
import { createSearchBox } from "../components/search.js";
import { createLabels, createPlayableRow, startPlayback } from "../components/songs.js";
import { createVirtualList } from "../components/virtual-list.js";
import { room, watchRoom } from "../connection.js";
import { buildHref, navigateTo, reloadScreen } from "../routes.js";

const BROWSE_KINDS = ["artists", "albums", "genres", "songs"];
const MAX_ALBUM_SONGS = 200;
const MAX_UNINDEXED_ITEMS = 12;

/** @type {Map<string, number>} the last `scrollTop` of each list, keyed by the JSON of its filter */
const scrollOffsets = new Map();

const getSongCount = () => room.state?.library.songs;

/** @type {ScreenFactory} */
export function createMusicScreen(abortSignal, { kind = "", artist, album, genre, name }) {
  if (!getSongCount()) {
    watchRoom(abortSignal, getSongCount, (songCount) => songCount && reloadScreen());
    return createEmptyLibraryView(abortSignal);
  }
  if (artist || album || genre) {
    const { element, letterIndex } = createBrowseList(abortSignal, { kind: kind || undefined, artist, album, genre });
    const editAlbum = () => navigateTo("song", { song: album, album: "yes" });
    const editButton = album && createIconButton("edit", "Attributes of the album", editAlbum);
    const playButton = album && createIconButton("play", "Play the album", () => playAlbum(album), "play");
    return createScreen(createBackHeading(name ?? artist ?? genre, letterIndex, editButton, playButton), element);
  }
  const list = BROWSE_KINDS.includes(kind) ? createBrowseList(abortSignal, { kind }) : null;
  const chips = ["", ...BROWSE_KINDS].map((value) => ({
    text: capitalizeText(value || "for you"),
    href: buildHref("music", { kind: value }),
    isCurrent: value === kind,
  }));
  const content = list?.element ?? createScrollArea("", ...createPresets(abortSignal));
  const browseView = createScreen(createChips("Shelves", chips), content);
  /** @param {string} text */
  const switchView = (text) => {
    browseView.hidden = text !== "";
    results.hidden = text === "";
  };
  const { element: searchBox, input, results, runSearch } = createSearchBox(createPlayableRow, switchView);
  input.value = history.state?.search ?? "";
  input.addEventListener("blur", () => abortSignal.aborted || history.replaceState({ search: input.value }, ""));
  switchView(input.value);
  watchRoom(abortSignal, () => room.connectionCount, runSearch);
  const title = h("h1", { class: "visually-hidden" }, "Music");
  return createScreen(h("header", { class: "heading" }, title, searchBox, list?.letterIndex), browseView, results);
}

/** @param {string} album */
async function playAlbum(album) {
  const page = await runCommand("browse", { kind: "songs", album, limit: MAX_ALBUM_SONGS });
  if (page) await startPlayback({ songs: page.items.map((song) => song.uri), play: true }, "enqueue");
}

/** @param {AbortSignal} abortSignal @param {Record<string, string | undefined>} filter */
function createBrowseList(abortSignal, filter) {
  const letterIndex = h("span", { class: "letter-index" });
  const filterKey = JSON.stringify(filter);
  let isFirstPage = true;
  /** @param {number} offset @param {number} limit @returns {Promise<{items: (Song | SongGroup)[], total: number} | null>} */
  async function loadPage(offset, limit) {
    const page = await runQuery("browse", { ...filter, offset, limit });
    if (!page || !isFirstPage) return page;
    isFirstPage = false;
    const options = Object.entries(page.letters).map(([letter, index]) => [`${index}`, letter]);
    const select = createSelect({ "aria-label": "Jump to a letter" }, [["", "A–Z"], ...options]);
    select.addEventListener("change", () => scrollToIndex(+select.value));
    setChildren(letterIndex, options.length > 1 && page.total > MAX_UNINDEXED_ITEMS && select);
    requestAnimationFrame(() => (element.scrollTop = scrollOffsets.get(filterKey) ?? 0));
    return page;
  }
  const { element, scrollToIndex, reloadItems } = createVirtualList(abortSignal, loadPage, (item) =>
    "title" in item ? createPlayableRow(item) : createGroupRow(item, filter),
  );
  element.addEventListener("scroll", () => scrollOffsets.set(filterKey, element.scrollTop), { passive: true });
  function reloadList() {
    isFirstPage = true;
    reloadItems();
  }
  watchRoom(abortSignal, () => [room.connectionCount, getSongCount()], reloadList);
  return { element, letterIndex };
}

/** @param {SongGroup} group an artist, album or genre @param {Record<string, string | undefined>} filter */
function createGroupRow({ name, artist, songs, uri }, filter) {
  const childFilter = {
    artists: { kind: "albums", artist: name, genre: filter.genre },
    genres: { kind: "artists", genre: name },
  }[`${filter.kind}`] ?? { kind: "songs", album: uri };
  const labels = createLabels(name, joinWithDots(artist, formatCount(songs, "song")));
  const href = buildHref("music", { ...childFilter, name });
  const link = h("a", { class: "item", href }, createCover({ uri, album: name }), labels, createIcon("forward"));
  return h("li", { class: `row ${filter.kind}` }, link);
}
