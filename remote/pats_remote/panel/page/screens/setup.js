// Analysis progress, paired remotes, speech settings and bans.

import { runCommand, runQuery, runWithToast, watchQuery } from "../commands.js";
import {
  createButton,
  createCard,
  createField,
  createHeading,
  createHint,
  createIconButton,
  createScreen,
  createScrollArea,
  createSelect,
  createSlider,
} from "../components/controls.js";
import { confirmAction, openDialog } from "../components/dialog.js";
import { h, setChildren } from "../components/dom.js";
import { capitalizeText, formatCount, joinWithDots } from "../components/format.js";
import { createTextRow } from "../components/songs.js";
import { showToast } from "../components/toast.js";
import { room, watchRoom } from "../connection.js";

const SPEECH_MODE_OPTIONS = [
  ["off", "Only when asked"],
  ["brief", "To confirm a remote's press"],
  ["every", "Before every song too"],
];

/** @type {ScreenFactory} */
export function createSetupScreen(abortSignal) {
  const heading = createHeading("Setup", createHint(joinWithDots(room.name, `patsd ${room.info.version}`)));
  const factories = [createLibraryCard, createRemotesCard, createSpeechCard, createBansCard];
  return createScreen(heading, createScrollArea("cards", ...factories.map((factory) => factory(abortSignal))));
}

/** @param {AbortSignal} abortSignal */
function createLibraryCard(abortSignal) {
  const element = h("div", { class: "stack" });
  const getCounts = () => room.state?.library;
  watchRoom(abortSignal, getCounts, (counts) => {
    if (!counts) return;
    const { songs, analysed, failed } = counts;
    const failureText = failed > 0 && ` ${formatCount(failed, "file")} could not be read.`;
    setChildren(
      element,
      h("p", { class: "statistic" }, h("b", {}, songs.toLocaleString("en")), songs === 1 ? " song" : " songs"),
      h("progress", { "aria-label": "Analysis", max: songs || 1, value: analysed + failed }),
      createHint(`${analysed.toLocaleString("en")} analysed for tempo and sound.`, failureText),
    );
  });
  return createCard("Library", element);
}

/** @param {AbortSignal} abortSignal */
function createSpeechCard(abortSignal) {
  /** @type {(changes: Arguments) => Promise<void>} */
  const saveSettings = async (changes) =>
    renderSettings((await runCommand("speech", changes)) ?? (await runQuery("speech")));
  const mode = createSelect({ onchange: () => saveSettings({ mode: mode.value }) }, SPEECH_MODE_OPTIONS);
  const rate = createSlider({ min: 50, max: 200, step: 5, onchange: () => saveSettings({ rate: +rate.input.value }) });
  const level = createSlider({ min: -30, max: 10, onchange: () => saveSettings({ level: +level.input.value }) });
  const voice = h("input", { autocapitalize: "off" });
  const quietHours = h("input", { placeholder: "None, or 22:00-07:00" });
  voice.addEventListener("change", () => saveSettings({ voice: voice.value.trim() }));
  quietHours.addEventListener("change", () => saveSettings({ quiet_hours: quietHours.value.trim() || "none" }));

  /** @param {Results["speech"] | null} settings */
  function renderSettings(settings) {
    if (!settings) return;
    mode.value = settings.mode;
    rate.setValue(settings.rate);
    level.setValue(settings.level);
    if (document.activeElement !== voice) voice.value = settings.voice;
    if (document.activeElement !== quietHours) quietHours.value = settings.quiet_hours.replace(/^none$/, "");
  }

  watchQuery(abortSignal, "speech", {}, renderSettings);
  return createCard(
    "Speech",
    createField("It speaks", mode),
    createField("Speed", rate.input),
    createField("Loudness", level.input),
    createField("Voice", voice, "such as en-gb"),
    createField("Quiet hours", quietHours),
    createButton("speak", "Try the voice", () => runWithToast("say", { topic: "context" })),
  );
}

/** @param {AbortSignal} abortSignal */
function createRemotesCard(abortSignal) {
  const list = h("ul");
  /** @type {HTMLDialogElement | undefined} */
  let pairingDialog;

  /** @param {RemoteSummary} remote */
  function createRow({ id, name, kind, paired }) {
    const isSelf = id === room.browserId;
    const warning = `${isSelf ? "This is the browser that you are using. " : ""}It is cut off at once, and needs a new code to come back.`;
    const revokeRemote = () => (isSelf ? runQuery : runWithToast)("revoke", { remote: id });
    const confirmRevocation = () => confirmAction(`Revoke ${name}?`, warning, "Revoke", revokeRemote);
    const subtitle = joinWithDots(isSelf ? "This browser" : capitalizeText(kind), `paired ${paired}`);
    return createTextRow(name, subtitle, createIconButton("cross", `Revoke ${name}`, confirmRevocation, "flat"));
  }

  async function openPairingDialog() {
    const result = await runCommand("invite");
    if (!result || !("code" in result)) return;
    const { code, qr, url, lasts_s } = result;
    const hint = `Scan it, or type the code at ${url.split("#")[0]}. It lets in one remote, for ${lasts_s / 60} minutes.`;
    const codeLabel = h("p", { class: "code" }, `${code.slice(0, 3)} ${code.slice(3)}`);
    const instructions = h("div", { class: "stack" }, codeLabel, createHint(hint));
    const image = h("img", { src: qr, alt: "The code as a QR code" });
    pairingDialog = openDialog("Pair a remote", h("div", { class: "pairing-code" }, image, instructions));
  }

  /** @param {Results["remotes"]} result */
  function renderRemotes({ remotes }) {
    if (pairingDialog?.open && remotes.length > list.children.length) {
      pairingDialog.close();
      showToast(`Paired ${remotes.at(-1)?.name}.`);
    }
    setChildren(list, ...remotes.map(createRow));
  }

  watchQuery(abortSignal, "remotes", {}, renderRemotes, () => room.remotesVersion);
  return createCard("Remotes", list, createButton("plus", "Pair a remote", openPairingDialog, "primary"));
}

/** @param {AbortSignal} abortSignal */
function createBansCard(abortSignal) {
  const element = h("div");
  const emptyHint = createHint("Nothing is banned. A ban holds in every context.");
  const refreshBans = watchQuery(abortSignal, "ban", {}, (result) => {
    const { songs, artists, folders } = /** @type {BanList} */ (result);
    const rows = Object.entries({ song: songs, artist: artists, folder: folders }).flatMap(([kind, names]) =>
      names.map((name) => {
        const removeBan = () => runWithToast("ban", { [kind]: name, lift: true }).then(refreshBans);
        return createTextRow(name, kind, createIconButton("undo", `Allow ${name}`, removeBan, "flat"));
      }),
    );
    setChildren(element, rows.length ? h("ul", {}, ...rows) : emptyHint);
  });
  return createCard("Banned", element);
}
