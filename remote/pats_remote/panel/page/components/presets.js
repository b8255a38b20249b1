// Tiles that start playback of a context or a station.

import { runCommand, watchQuery } from "../commands.js";
import { room, watchRoom } from "../connection.js";
import { createAsyncButton, createButton, createEmptyState, createHint, createScreen } from "./controls.js";
import { createPlaceholder } from "./cover-placeholder.js";
import { closeDialogThen, openDialog, promptForText } from "./dialog.js";
import { h, setChildren } from "./dom.js";
import { formatCount, formatSentence } from "./format.js";
import { createIcon } from "./icons.js";
import { createLabels, startPlayback } from "./songs.js";

const STATION_POLL_INTERVAL_MS = 3000; // `stations` is empty until the swarm has converged

/** @param {string} name @param {string} caption @param {Arguments} startArguments */
function createTile(name, caption, startArguments) {
  const cover = h("span", { class: "cover" }, createPlaceholder(name, name));
  return createAsyncButton({ class: "tile" }, () => startPlayback(startArguments), cover, createLabels(name, caption));
}

/** @param {string} name */
const selectContext = (name) => runCommand("context", { name });

function promptForContext() {
  const hint = "A context is an occasion, such as dinner. Each learns its own taste.";
  promptForText({ title: "New context", label: "Name", submitLabel: "Make it", hint }, selectContext);
}

export function openContextDialog() {
  const buttons = room.contexts.map(({ name }) => {
    const onClick = closeDialogThen(() => selectContext(name));
    return createButton(null, name, onClick, name === room.state?.context ? "primary" : "");
  });
  const addButton = createButton("plus", "New context", promptForContext);
  openDialog("What is the occasion?", h("div", { class: "menu" }, ...buttons, addButton));
}

/** @param {AbortSignal} abortSignal */
export function createEmptyLibraryView(abortSignal) {
  const element = createScreen();
  const getMessage = () => {
    const problem = room.state?.problem ?? "";
    return /^the library is empty|^$/.test(problem)
      ? "Put some in the music folder. It appears here as soon as MPD has found it."
      : formatSentence(problem);
  };
  const title = h("h1", { class: "visually-hidden" }, "patsd");
  watchRoom(abortSignal, getMessage, (text) =>
    setChildren(element, title, createEmptyState("music", "No music yet", text)),
  );
  return element;
}

/** @param {AbortSignal} abortSignal */
export function createPresets(abortSignal) {
  const [contextGrid, stationGrid] = [h("div", { class: "tiles" }), h("div", { class: "tiles" })];

  function renderContexts() {
    const activeName = room.state?.context;
    const tiles = room.contexts.map(({ name }) =>
      createTile(name, name === activeName ? "Active" : "", { context: name }),
    );
    const addContent = [h("span", { class: "cover" }, createIcon("plus")), createLabels("New context", "")];
    setChildren(contextGrid, ...tiles, createAsyncButton({ class: "tile new" }, promptForContext, ...addContent));
  }

  /** @param {Results["stations"]} result */
  function renderStations({ stations }) {
    const tiles = stations.map(({ name, songs }) => createTile(name, formatCount(songs, "song"), { station: name }));
    const emptyHint = !tiles.length && createHint("None yet. Stations appear when the swarm finds groups of songs.");
    setChildren(stationGrid, ...tiles, emptyHint);
  }

  watchRoom(abortSignal, () => [room.contexts, room.state?.context], renderContexts);
  const getProgress = () => [room.state?.library.songs, room.state?.library.songs === room.state?.library.analysed];
  const refreshStations = watchQuery(abortSignal, "stations", {}, renderStations, getProgress);
  const pollStations = () => document.hidden || stationGrid.querySelector(".tile") || refreshStations();
  const intervalId = setInterval(pollStations, STATION_POLL_INTERVAL_MS);
  abortSignal.addEventListener("abort", () => clearInterval(intervalId));
  return [h("h2", { class: "label" }, "Contexts"), contextGrid, h("h2", { class: "label" }, "Stations"), stationGrid];
}
