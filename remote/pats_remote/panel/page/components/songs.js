// List rows, and the actions on a song or a playlist.

import { runCommand, runWithToast, showError } from "../commands.js";
import { sendRequest } from "../connection.js";
import { navigateTo } from "../routes.js";
import { createAsyncButton, createButton, createHint, createIconButton } from "./controls.js";
import { createCover } from "./cover.js";
import { closeDialogThen, confirmAction, openDialog, promptForText } from "./dialog.js";
import { h } from "./dom.js";
import { capitalizeText, formatTime, joinWithDots } from "./format.js";
import { showToast } from "./toast.js";
import { sendVerdict } from "./verdicts.js";

const MAX_REASONS_LENGTH = 76; // two lines on a phone

/**
 * Runs a command that starts playback, and navigates to the now-playing screen if it succeeds.
 * @param {Arguments} args @param {"start" | "enqueue" | "journey"} [verb]
 */
export async function startPlayback(args, verb = "start") {
  if (await runCommand(verb, args)) navigateTo("now");
}

/**
 * Resolves to the reasons for picking `song`, as one line. Errors are ignored, because `why` fails for a stream.
 * @param {Song} song
 */
export async function fetchReasons(song) {
  const { reasons } = await sendRequest("why", { song: song.uri }).catch(() => ({ reasons: [] }));
  while (reasons.length > 1 && joinWithDots(...reasons).length > MAX_REASONS_LENGTH) reasons.pop();
  return capitalizeText(joinWithDots(...reasons));
}

/** @param {string} title @param {Child} subtitle */
export const createLabels = (title, subtitle) =>
  h("span", { class: "labels" }, h("b", { dir: "auto" }, title), subtitle && h("small", {}, subtitle));

/** @param {string} title @param {string} subtitle @param {HTMLElement} button */
export const createTextRow = (title, subtitle, button) =>
  h("li", { class: "row" }, h("span", { class: "item" }, createLabels(title, subtitle)), button);

/** @param {Song} song */
export function createSongSummary(song) {
  return [createCover(song), createLabels(song.title, joinWithDots(song.artist, song.album))];
}

/** @param {Song} song @param {() => unknown} onClick @param {Child[]} controls */
export function createSongRow(song, onClick, ...controls) {
  const duration = !!song.duration && h("span", { class: "duration" }, formatTime(song.duration));
  const button = createAsyncButton({ class: "item" }, onClick, ...createSongSummary(song), duration);
  return h("li", { class: "row" }, button, ...controls);
}

/** @param {Song} song */
export function createPlayableRow(song) {
  const menuButton = createIconButton("more", `More for ${song.title}`, () => openSongDialog(song), "flat");
  return createSongRow(song, () => startPlayback({ song: song.uri }), menuButton);
}

/** @param {Song} song */
export function openSongDialog(song) {
  const { uri } = song;
  /** @type {[IconName, string, () => unknown][]} */
  const actions = [
    ["play", "Play from here", () => startPlayback({ song: uri })],
    ["list", "Make a playlist", () => navigateTo("playlist", { song: uri })],
    ["plus", "Add to the queue", () => runWithToast("enqueue", { songs: [uri] })],
    ["edit", "Attributes", () => navigateTo("song", { song: uri })],
    ["journey", "Journey from here", () => navigateTo("journey", { start: uri })],
    ["journey", "Journey to here", () => navigateTo("journey", { end: uri })],
    ["like", "Like", () => sendVerdict("like", song)],
    ["cross", "Not this one", () => sendVerdict("reject", song)],
    ["speak", "Tell me about it", () => runWithToast("say", { song: uri })],
    ["ban", "Ban everywhere", () => runWithToast("ban", { song: uri })],
  ];
  const buttons = actions.map(([icon, label, action]) => createButton(icon, label, closeDialogThen(action)));
  const subtitle = joinWithDots(song.artist, song.album, song.year);
  openDialog(song.title, subtitle && createHint(subtitle), h("div", { class: "menu" }, ...buttons));
}

/** @param {string[]} songs URIs; empty to save the queue @param {string} defaultName */
export function openSaveDialog(songs, defaultName) {
  const value = defaultName.replaceAll("/", " ").slice(0, 100);
  promptForText({ title: "Save the playlist", label: "Name", submitLabel: "Save", value }, async (name) => {
    const result = await sendRequest("save", { name, songs }).catch((error) => {
      if (error.code !== "exists") return showError(error);
      const replacePlaylist = () => runWithToast("save", { name, songs, replace: true });
      return confirmAction("Replace it?", `There is a playlist called ${name}.`, "Replace", replacePlaylist);
    });
    if (result) showToast(result.text);
  });
}

/** @param {string[]} songs URIs @param {string} context */
export function openRatingDialog(songs, context) {
  /** @param {string} mark */
  const createHandler = (mark) => closeDialogThen(() => runWithToast("rate", { mark, songs, context }));
  const badButton = createButton("cross", "Bad", createHandler("bad"));
  const goodButton = createButton("check", "Good", createHandler("good"), "primary");
  const hint = createHint(`This teaches ${context} how songs should follow one another. It rejects no song.`);
  openDialog("Rate it as a whole", hint, h("div", { class: "button-row" }, badButton, goodButton));
}
