// Playback controls: the transport buttons, the seek bar and the volume slider.

import { coalesceCalls, runCommand } from "../commands.js";
import { getServerTime, room, watchRoom } from "../connection.js";
import { createIconButton, createSlider } from "./controls.js";
import { h } from "./dom.js";
import { formatTime } from "./format.js";
import { createIcon } from "./icons.js";

const POSITION_UPDATE_INTERVAL_MS = 500;
/** @type {Record<string, string>} relative seeks in seconds; the native step of 1 s is too small */
const SEEK_OFFSETS = { ArrowLeft: "-10", ArrowDown: "-10", ArrowRight: "+10", ArrowUp: "+10" };

/** @param {AbortSignal | null} abortSignal */
export function createPlayButton(abortSignal) {
  const isPlaying = () => room.state?.player === "play";
  const element = createIconButton("play", "Play", () => runCommand(isPlaying() ? "pause" : "play"), "play");
  watchRoom(abortSignal, isPlaying, (playing) => {
    element.title = playing ? "Pause" : "Play";
    element.setAttribute("aria-label", element.title);
    element.replaceChildren(createIcon(playing ? "pause" : "play"));
  });
  return element;
}

/** @param {AbortSignal} abortSignal */
export function createTransport(abortSignal) {
  const previousButton = createIconButton("previous", "Previous", () => runCommand("previous"), "flat");
  const nextButton = createIconButton("next", "Next", () => runCommand("next"), "flat");
  return h("div", { class: "transport" }, previousButton, createPlayButton(abortSignal), nextButton);
}

/**
 * The daemon publishes state only on change, so the position is extrapolated from `state.elapsed` and `state.at`.
 * @param {AbortSignal} abortSignal
 */
export function createSeekBar(abortSignal) {
  const { input, setValue } = createSlider({ "aria-label": "Position" });
  const [elapsedLabel, remainingLabel] = [h("span"), h("span")];
  let isSeeking = false;

  function updateLabels() {
    elapsedLabel.textContent = formatTime(+input.value);
    remainingLabel.textContent = input.disabled ? "" : `−${formatTime(+input.max - +input.value)}`;
    input.setAttribute("aria-valuetext", `${elapsedLabel.textContent} of ${formatTime(+input.max)}`);
  }

  function updatePosition() {
    const { state, status } = room;
    if (!state || isSeeking || (status !== "online" && input.max)) return;
    input.disabled = !state.song?.duration;
    input.max = `${Math.floor(state.song?.duration ?? 0)}`;
    setValue(Math.floor(state.elapsed + (state.player === "play" ? Math.max(0, getServerTime() - state.at) : 0)));
    updateLabels();
  }

  input.addEventListener("input", updateLabels);
  input.addEventListener("change", async () => {
    isSeeking = true;
    await runCommand("seek", { value: +input.value });
    isSeeking = false;
  });
  input.addEventListener("keydown", (event) => {
    if (!(event.key in SEEK_OFFSETS)) return;
    event.preventDefault();
    runCommand("seek", { value: SEEK_OFFSETS[event.key] });
  });
  watchRoom(abortSignal, () => room.state, updatePosition);
  const intervalId = setInterval(updatePosition, POSITION_UPDATE_INTERVAL_MS);
  abortSignal.addEventListener("abort", () => clearInterval(intervalId));
  return h("div", { class: "seek" }, elapsedLabel, input, remainingLabel);
}

/** @param {AbortSignal} abortSignal */
export function createVolumeSlider(abortSignal) {
  const { input, setValue } = createSlider({ "aria-label": "Volume", max: 100 });
  let pendingCount = 0;
  const sendVolume = coalesceCalls(() => runCommand("volume", { value: +input.value }));
  const renderVolume = () => {
    input.disabled = room.state?.volume === null;
    if (!pendingCount) setValue(room.state?.volume ?? 0);
  };
  input.addEventListener("input", async () => {
    pendingCount++;
    await sendVolume();
    pendingCount--;
  });
  watchRoom(abortSignal, () => [room.state?.volume, room.status], renderVolume);
  return h("div", { class: "volume" }, createIcon("volume"), input);
}
