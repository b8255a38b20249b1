// The feedback loop of the PATS paper: a playlist generated from a seed, in which the listener rejects songs.

import { runCommand, runQuery } from "../commands.js";
import {
  createBackHeading,
  createButton,
  createHint,
  createIconButton,
  createScreen,
  createScrollArea,
} from "../components/controls.js";
import { h, setChildren } from "../components/dom.js";
import { formatCount } from "../components/format.js";
import { createSongRow, openRatingDialog, openSaveDialog, openSongDialog, startPlayback } from "../components/songs.js";
import { showToast } from "../components/toast.js";
import { room, watchRoom } from "../connection.js";

const MAX_VERDICTS = 500;

/** The last generated playlist. Module state, so that it persists across navigation. */
let playlist = {
  seed: "",
  context: "",
  songs: /** @type {Song[]} */ ([]),
  rejectedUris: new Set(),
  likedUris: new Set(),
  isSubmitted: true,
};

const getKeptUris = () => playlist.songs.map((song) => song.uri).filter((uri) => !playlist.rejectedUris.has(uri));

/** @type {ScreenFactory} */
export function createPlaylistScreen(abortSignal, { song: seed }) {
  const context = room.state?.context ?? "";
  const list = h("ol", { "aria-label": "Playlist" });
  const hint = createHint();

  function renderHint() {
    const count = playlist.rejectedUris.size;
    hint.textContent = count
      ? `${formatCount(count, "song")} rejected for ${context}.`
      : `Strike out what does not fit ${context}.`;
  }

  function renderPlaylist() {
    setChildren(list, ...playlist.songs.map(createRow));
    renderHint();
    footer.hidden = false;
  }

  async function generatePlaylist() {
    const [result, verdicts] = await Promise.all([
      runQuery("playlist", { song: seed, context }),
      runQuery("verdicts", { context, latest: MAX_VERDICTS }),
    ]);
    if (!result || !verdicts || abortSignal.aborted) return;
    const likedUris = new Set(/** @type {Song[]} */ (verdicts.liked).map((song) => song.uri));
    playlist = { seed, context, songs: result.songs, rejectedUris: new Set(), likedUris, isSubmitted: true };
    renderPlaylist();
  }

  /** @param {Song} song */
  function createRow(song) {
    const { uri } = song;
    function renderState() {
      row.classList.toggle("rejected-song", playlist.rejectedUris.has(uri));
      toggleButton.setAttribute("aria-pressed", `${playlist.rejectedUris.has(uri)}`);
    }
    async function toggleRejected() {
      const restoreVerb = playlist.likedUris.has(uri) ? "like" : "forget";
      if (!(await runCommand(playlist.rejectedUris.has(uri) ? restoreVerb : "reject", { song: uri, context }))) return;
      if (!playlist.rejectedUris.delete(uri)) playlist.rejectedUris.add(uri);
      playlist.isSubmitted = playlist.rejectedUris.size === 0;
      renderState();
      renderHint();
    }
    const toggleButton = createIconButton("cross", `Strike out ${song.title}`, toggleRejected, "flat reject-toggle");
    const row = createSongRow(song, () => openSongDialog(song), toggleButton);
    renderState();
    return row;
  }

  /**
   * Returns a handler that first submits the kept songs of an edited playlist as weak positive feedback.
   * @param {() => unknown} action
   */
  const submitFeedbackThen = (action) => async () => {
    const feedback = { kept: getKeptUris(), rejected: [...playlist.rejectedUris], context };
    playlist.isSubmitted ||= (await runCommand("judge", feedback)) !== null;
    if (getKeptUris().length || action === generatePlaylist) return action();
    return showToast("Every song is struck out.", { kind: "error" });
  };

  const playSongs = () => startPlayback({ songs: getKeptUris(), play: true }, "enqueue");
  const rateSongs = () => openRatingDialog(getKeptUris(), context);
  const saveSongs = () => openSaveDialog(getKeptUris(), `${context}: ${playlist.songs[0].title}`);
  const footer = h(
    "div",
    { class: "button-row footer", hidden: true },
    createButton("play", "Play", submitFeedbackThen(playSongs), "primary"),
    createButton("refresh", "Again", submitFeedbackThen(generatePlaylist)),
    createButton("check", "Rate", submitFeedbackThen(rateSongs)),
    createButton("save", "Save", submitFeedbackThen(saveSongs)),
  );
  const isCached = () => playlist.seed === seed && playlist.context === context;
  const loadPlaylist = () => (isCached() ? renderPlaylist() : generatePlaylist());
  watchRoom(abortSignal, () => room.connectionCount, loadPlaylist);
  return createScreen(createBackHeading("Playlist", hint), createScrollArea("", list), footer);
}
