// The upcoming songs, with the reasons for picking them.

import {
  createBackHeading,
  createButton,
  createEmptyState,
  createIconButton,
  createScreen,
  createScrollArea,
} from "../components/controls.js";
import { h, setChildren } from "../components/dom.js";
import { createSongRow, fetchReasons, openSaveDialog, openSongDialog } from "../components/songs.js";
import { sendVerdict } from "../components/verdicts.js";
import { room, watchRoom } from "../connection.js";

const MAX_EXPLAINED_SONGS = 10;

/** @type {ScreenFactory} */
export function createQueueScreen(abortSignal) {
  const content = createScrollArea("");
  const emptyText = "Start a context or a station, and the queue fills itself.";
  const emptyState = createEmptyState("list", "Nothing comes next", emptyText);
  const renderQueue = () =>
    setChildren(content, room.queue.length ? h("ol", {}, ...room.queue.map(createRow)) : emptyState);
  watchRoom(abortSignal, () => room.queue, renderQueue);
  const saveButton = createButton("save", "Save", () => openSaveDialog([], room.state?.context ?? ""));
  return createScreen(createBackHeading("Up next", saveButton), content);
}

/** @param {Song} song @param {number} index */
function createRow(song, index) {
  const rejectButton = createIconButton("cross", `Not ${song.title}`, () => sendVerdict("reject", song), "flat");
  const row = createSongRow(song, () => openSongDialog(song), rejectButton);
  if (index < MAX_EXPLAINED_SONGS) {
    const labels = row.querySelector(".labels");
    fetchReasons(song).then((reasons) => reasons && labels?.append(h("small", { class: "reasons" }, reasons)));
  }
  return row;
}
