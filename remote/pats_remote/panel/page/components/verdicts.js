// Like and reject commands, and the toast that offers to undo them.

import { runCommand, runWithToast } from "../commands.js";
import { room, watchRoom } from "../connection.js";
import { capitalizeText } from "./format.js";
import { showToast } from "./toast.js";

const REJECT_DEBOUNCE_MS = 1000;

/** @type {string | null} */
let pendingUri = null;
/** @type {HTMLElement | null} */
let undoToast = null;
let rejectedAtMs = -Infinity;

/** @param {"like" | "reject"} verb @param {Song} song */
export async function sendVerdict(verb, song) {
  pendingUri = song.uri;
  await runCommand(verb, { song: song.uri });
  if (pendingUri === song.uri) pendingUri = null;
}

/** Sends the displayed song's URI, so a command that races with a song change cannot reject the next song. */
export async function rejectCurrentSong() {
  const song = room.state?.song;
  if (!song || performance.now() - rejectedAtMs < REJECT_DEBOUNCE_MS) return;
  rejectedAtMs = performance.now();
  await sendVerdict("reject", song);
}

const isLiked = () => room.state?.verdict === "liked";

export async function toggleLike() {
  const song = room.state?.song;
  if (song) await (isLiked() ? runWithToast("forget", { song: song.uri }) : sendVerdict("like", song));
}

/**
 * Keeps `aria-pressed` of `button` true while the current song is liked.
 * @param {AbortSignal | null} abortSignal @param {HTMLElement} button
 */
export function bindLikedState(abortSignal, button) {
  watchRoom(abortSignal, isLiked, (liked) => button.setAttribute("aria-pressed", `${liked}`));
  return button;
}

/** The event is published once the verdict is stored. It precedes the reply, which waits for replanning. */
function handleFeedbackEvent() {
  if (!room.event) return;
  const { event_type: type, song, context, rule } = room.event;
  if (type === "learned" && rule) showToast(`New rule · ${rule}`, { kind: "learned" });
  if (type !== "liked" && type !== "rejected") return;
  undoToast?.remove(); // `undo` applies to the latest verdict, so the previous toast is stale
  if (song?.uri !== pendingUri) return;
  undoToast = showToast(`${capitalizeText(type)} ${song.title}`, { onUndo: () => runWithToast("undo", { context }) });
}

watchRoom(null, () => room.feedbackVersion, handleFeedbackEvent);
