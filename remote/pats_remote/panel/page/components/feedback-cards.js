// Cards that list a context's verdicts and playlist ratings, each with a button that removes it.

import { runWithToast, watchQuery } from "../commands.js";
import { room } from "../connection.js";
import { createButton, createCard, createHint, createIconButton } from "./controls.js";
import { h, setChildren } from "./dom.js";
import { formatCount } from "./format.js";
import { createSongRow, createTextRow, openSongDialog } from "./songs.js";

const COLLAPSED_ROW_COUNT = 8;
const MAX_ROW_COUNT = 500;

/** Includes `room.queue` because removing a verdict emits no event, but does replan the queue. */
export const getFeedbackDependencies = () => [room.feedbackVersion, room.state?.verdict, room.queue];

/** @param {AbortSignal} abortSignal @param {string} context @param {() => unknown} onChange */
export function createVerdictCards(abortSignal, context, onChange) {
  const [likedList, rejectedList] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  let verdicts = /** @type {VerdictSongs} */ ({ liked: [], rejected: [] });
  const args = { context, latest: COLLAPSED_ROW_COUNT + 1 };

  /** @param {Song} song */
  function createRow(song) {
    const removeVerdict = () => runWithToast("forget", { song: song.uri, context }).then(refreshLists).then(onChange);
    const removeButton = createIconButton("undo", `Take back ${song.title}`, removeVerdict, "flat");
    return createSongRow(song, () => openSongDialog(song), removeButton);
  }

  function expandLists() {
    args.latest = MAX_ROW_COUNT;
    return refreshLists().then(() => renderLists(verdicts));
  }

  /** @param {Song[]} songs oldest first */
  function createList(songs) {
    if (!songs.length) return [createHint("Nothing yet.")];
    const isTruncated = args.latest < MAX_ROW_COUNT && songs.length > COLLAPSED_ROW_COUNT;
    const rows = songs.slice(isTruncated ? -COLLAPSED_ROW_COUNT : 0).map(createRow);
    return [h("ul", {}, ...rows.reverse()), isTruncated && createButton("down", "Show more", expandLists)];
  }

  /** @param {Results["verdicts"]} result */
  function renderLists(result) {
    verdicts = /** @type {VerdictSongs} */ (result); // `latest` selects songs instead of URIs
    setChildren(likedList, ...createList(verdicts.liked));
    setChildren(rejectedList, ...createList(verdicts.rejected));
  }

  const refreshLists = watchQuery(abortSignal, "verdicts", args, renderLists, getFeedbackDependencies);
  return [createCard("Liked", likedList), createCard("Rejected", rejectedList)];
}

/** @param {AbortSignal} abortSignal @param {string} context @param {() => unknown} onChange */
export function createRatingsCard(abortSignal, context, onChange) {
  const element = h("div");

  /** @param {PlaylistRating} rating */
  function createRow({ number, name, good, songs }) {
    const removeRating = () => runWithToast("unrate", { number, context }).then(refreshList).then(onChange);
    const removeButton = createIconButton("undo", `Take back ${name}`, removeRating, "flat");
    return createTextRow(name, `${good ? "Good" : "Bad"} · ${formatCount(songs, "song")}`, removeButton);
  }

  /** @param {Results["ratings"]} result */
  const renderList = ({ ratings }) =>
    setChildren(element, ratings.length ? h("ul", {}, ...ratings.map(createRow)) : createHint("None yet."));
  const refreshList = watchQuery(abortSignal, "ratings", { context }, renderList, getFeedbackDependencies);
  return createCard("Rated playlists", element);
}
