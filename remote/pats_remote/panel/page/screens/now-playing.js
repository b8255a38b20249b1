// The default screen: the current song, or the presets if there is none.

import { runWithToast } from "../commands.js";
import {
  createAsyncButton,
  createButton,
  createHint,
  createIconButton,
  createScreen,
  createScrollArea,
} from "../components/controls.js";
import { createCover, createLargeCover } from "../components/cover.js";
import { h, setChildren } from "../components/dom.js";
import { formatCount, formatSentence, joinWithDots } from "../components/format.js";
import { createIcon } from "../components/icons.js";
import { createEmptyLibraryView, createPresets, openContextDialog } from "../components/presets.js";
import { createLabels, fetchReasons, openSongDialog, startPlayback } from "../components/songs.js";
import { createSeekBar, createTransport, createVolumeSlider } from "../components/transport.js";
import { bindLikedState, rejectCurrentSong, toggleLike } from "../components/verdicts.js";
import { room, watchRoom } from "../connection.js";
import { buildHref } from "../routes.js";

const MAX_SHORT_TITLE_LENGTH = 28;
const MODE_LABELS = { radio: "Radio", journey: "Journey", off: "Queue" };
const VIEW_FACTORIES = { playing: createPlayingView, stopped: createStoppedView, empty: createEmptyLibraryView };

/** @type {ScreenFactory} */
export function createNowPlayingScreen(abortSignal) {
  const element = createScreen();
  let viewController = new AbortController();
  abortSignal.addEventListener("abort", () => viewController.abort());
  const getViewId = () => (room.state?.song ? "playing" : room.state?.library.songs ? "stopped" : "empty");
  watchRoom(abortSignal, getViewId, (viewId) => {
    viewController.abort();
    viewController = new AbortController();
    setChildren(element, VIEW_FACTORIES[viewId](viewController.signal));
  });
  return element;
}

/** @param {AbortSignal} abortSignal */
function createPlayingView(abortSignal) {
  const artwork = h("div", { class: "artwork" });
  const [title, credits, reasonsLabel] = [h("h1", { dir: "auto" }), h("p", { class: "credits" }), h("p")];
  const getSong = () => room.state?.song;
  watchRoom(abortSignal, getSong, (song) => {
    if (!song) return;
    setChildren(artwork, createLargeCover(song));
    setChildren(credits, song.artist && h("b", {}, song.artist), h("span", {}, joinWithDots(song.album, song.year)));
    title.textContent = title.title = song.title;
    title.classList.toggle("long-title", song.title.length > MAX_SHORT_TITLE_LENGTH);
  });
  const getReasonDependencies = () => [room.connectionCount, getSong()?.uri, room.state?.context, room.state?.problem];
  watchRoom(abortSignal, getReasonDependencies, async () => {
    const { song, problem } = room.state ?? {};
    reasonsLabel.className = problem ? "reasons error-message" : "reasons";
    reasonsLabel.textContent = problem ? formatSentence(problem) : "";
    const reasons = song && !problem && (await fetchReasons(song));
    if (reasons && song.uri === getSong()?.uri && !room.state?.problem) reasonsLabel.textContent = reasons;
  });
  return h(
    "div",
    { class: "now-playing" },
    createToolbar(abortSignal),
    artwork,
    h("div", { class: "song-info" }, title, credits, reasonsLabel),
    createSeekBar(abortSignal),
    createButton("cross", "Not this one", rejectCurrentSong, "verdict reject"),
    bindLikedState(abortSignal, createButton("like", "Like", toggleLike, "verdict like")),
    createTransport(abortSignal),
    createVolumeSlider(abortSignal),
    createUpNextLink(abortSignal),
  );
}

/** @param {AbortSignal} abortSignal */
function createToolbar(abortSignal) {
  const contextButton = createAsyncButton({ class: "context", title: "Change the context" }, openContextDialog);
  const getContext = () => ({ name: room.state?.context, mode: room.state?.mode });
  watchRoom(abortSignal, getContext, ({ name, mode }) => {
    const modeLabel = h("small", {}, `${MODE_LABELS[mode ?? "off"]} for `);
    setChildren(contextButton, h("i", { class: "dot" }), modeLabel, h("b", {}, name), createIcon("down"));
  });
  const speakButton = createIconButton("speak", "Tell me about it", () => runWithToast("say"));
  const openMenu = () => room.state?.song && openSongDialog(room.state.song);
  const menuButton = createIconButton("more", "More for this song", openMenu);
  return h("div", { class: "toolbar" }, contextButton, speakButton, menuButton);
}

/** @param {AbortSignal} abortSignal */
function createUpNextLink(abortSignal) {
  const element = h("a", { class: "up-next item", href: buildHref("queue") });
  const getNextSong = () => ({ song: room.queue.at(0), connectionCount: room.connectionCount });
  watchRoom(abortSignal, getNextSong, async ({ song }) => {
    if (!song) return setChildren(element, createLabels("Nothing comes next", ""), createIcon("forward"));
    const subtitle = h("span", {}, song.artist);
    const labels = createLabels(song.title, subtitle);
    labels.firstElementChild?.prepend(h("em", {}, "Next "));
    setChildren(element, createCover(song), labels, createIcon("forward"));
    subtitle.textContent = joinWithDots(song.artist, await fetchReasons(song));
  });
  return element;
}

/** @param {AbortSignal} abortSignal */
function createStoppedView(abortSignal) {
  const hint = createHint();
  const getStatus = () => ({ songCount: room.state?.library.songs ?? 0, problem: room.state?.problem });
  watchRoom(abortSignal, getStatus, ({ songCount, problem }) => {
    hint.textContent = problem
      ? formatSentence(problem)
      : `${formatCount(songCount, "song")} in ${room.name}. Press play, and say what does not fit.`;
  });
  const playButton = createIconButton("play", "Play something", () => startPlayback({}), "play");
  const header = h("header", { class: "start-header" }, playButton, h("div", {}, h("h1", {}, "All quiet"), hint));
  return createScrollArea("", header, ...createPresets(abortSignal));
}
