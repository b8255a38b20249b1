// The attribute editor for a song or its album.

import { runWithToast, showError, watchQuery } from "../commands.js";
import {
  createBackHeading,
  createButton,
  createChips,
  createField,
  createForm,
  createHint,
  createScreen,
  createScrollArea,
} from "../components/controls.js";
import { createCover } from "../components/cover.js";
import { promptForText } from "../components/dialog.js";
import { h, setChildren } from "../components/dom.js";
import { capitalizeText, joinWithDots } from "../components/format.js";
import { createLabels } from "../components/songs.js";
import { showToast } from "../components/toast.js";
import { sendRequest } from "../connection.js";
import { buildHref } from "../routes.js";

/** The 18 attributes of the PATS paper. Each has a field even if it has no value. */
const STANDARD_ATTRIBUTES = `title artist album year genre tempo musicians instruments ensemble_size soloists composer
  producer standard place live label rhythm progression`.split(/\s+/);
const SONG_ONLY_ATTRIBUTES = ["title", "tempo"];
/** @type {Record<string, string>} */
const SOURCE_LABELS = {
  tag: "from its tags",
  edit: "your edit",
  lookup: "looked up",
  analysis: "measured",
  table: "from your table",
};
const LOOKUP_POLL_INTERVAL_MS = 3000;

/** @param {string} name */
const formatName = (name) => capitalizeText(name.replaceAll("_", " "));

/** @param {SongAttribute} [attribute] */
const formatValue = (attribute) =>
  typeof attribute?.value === "number"
    ? `${+attribute.value.toPrecision(attribute.source === "analysis" ? 6 : 15)}`
    : (attribute?.value.join("; ") ?? "");

/** @param {SongAttribute} attribute */
const isReadOnly = ({ name, source }) =>
  !STANDARD_ATTRIBUTES.includes(name) && (name === "duration" || source === "analysis" || source === "derived");

/** @type {ScreenFactory} */
export function createSongScreen(abortSignal, query) {
  const [uri, isAlbum] = [query.song, "album" in query];
  const [header, fieldGrid, details] = [h("div", { class: "stack" }), h("div", { class: "fields" }), h("div")];
  /** @type {Map<string, HTMLInputElement>} */
  const inputs = new Map();

  function getUnsavedValues() {
    const changed = [...inputs].filter(([, input]) => input.value !== input.defaultValue);
    return new Map(changed.map(([name, input]) => [name, input.value]));
  }

  /** @param {string} name @param {SongAttribute} [attribute] @param {string} [unsavedValue] */
  function createAttributeField(name, attribute, unsavedValue) {
    const input = h("input", { value: formatValue(attribute), autocomplete: "off", dir: "auto" });
    input.value = unsavedValue ?? input.value;
    inputs.set(name, input);
    return createField(formatName(name), input, attribute && SOURCE_LABELS[attribute.source]);
  }

  /** @param {Results["song"]} result */
  function renderHeader({ song, failure, excluded }) {
    const scopeChips = createChips("What to edit", [
      { text: "This song", href: buildHref("song", { song: uri }), isCurrent: !isAlbum },
      { text: "Whole album", href: buildHref("song", { song: uri, album: "yes" }), isCurrent: isAlbum },
    ]);
    const title = isAlbum ? song.album : song.title;
    const labels = createLabels(title, joinWithDots(song.artist, !isAlbum && song.album));
    const summary = h("div", { class: "item" }, createCover(song), labels);
    setChildren(
      header,
      h("div", { class: "edit-target" }, summary, song.album && scopeChips),
      createHint(
        "Separate values with semicolons. Empty a field to blank it, or to take your edit back. The music file is never changed.",
      ),
      failure && createHint(`It could not be analysed: ${failure}`),
      excluded && createHint(`Left out of playlists: ${excluded}. To include it, add “content type” as “music”.`),
    );
  }

  /** @param {SongAttribute[]} attributes */
  function renderFields(attributes) {
    const unsavedValues = getUnsavedValues();
    const attributesByName = new Map(attributes.map((attribute) => [attribute.name, attribute]));
    inputs.clear();
    const fields = [...new Set([...STANDARD_ATTRIBUTES, ...attributesByName.keys(), ...unsavedValues.keys()])]
      .filter((name) => !(isAlbum && SONG_ONLY_ATTRIBUTES.includes(name)))
      .map((name) => createAttributeField(name, attributesByName.get(name), unsavedValues.get(name)));
    setChildren(fieldGrid, ...fields);
  }

  const refreshSong = watchQuery(abortSignal, "song", { song: uri }, (result) => {
    renderHeader(result);
    renderFields(result.attributes.filter((attribute) => !isReadOnly(attribute)));
    const terms = result.attributes
      .filter(isReadOnly)
      .map((attribute) => h("div", {}, h("dt", {}, formatName(attribute.name)), h("dd", {}, formatValue(attribute))));
    const summary = h("summary", {}, "Measured from the sound");
    setChildren(details, !isAlbum && terms.length > 0 && h("details", {}, summary, h("dl", {}, ...terms)));
  });

  async function saveAttributes() {
    const values = getUnsavedValues();
    if (!values.size) return showToast("Nothing has changed.");
    if (!(await runWithToast("edit", { song: uri, album: isAlbum, values: Object.fromEntries(values) }))) return;
    for (const [name, value] of values) {
      const input = inputs.get(name);
      if (input?.value === value) input.value = input.defaultValue;
    }
    return refreshSong();
  }

  function promptForAttribute() {
    const options = { title: "An attribute of your own", label: "Its name, such as mood", submitLabel: "Add" };
    promptForText(options, (text) => {
      const name = text.toLowerCase();
      if (!inputs.has(name)) fieldGrid.append(createAttributeField(name));
      inputs.get(name)?.focus();
    });
  }

  /** @param {Arguments} args @returns {Promise<unknown>} */
  async function runLookup(args) {
    try {
      const { running, text } = await sendRequest("lookup", args);
      showToast(running ? text.replace(/ It goes on.*/, "") : text);
      if (running) setTimeout(() => abortSignal.aborted || runLookup({ progress: true }), LOOKUP_POLL_INTERVAL_MS);
      return refreshSong();
    } catch (error) {
      if (args.contact || !`${error}`.includes("`contact`")) return showError(error);
      const hint =
        "A look-up sends the title, artist and album to MusicBrainz, which asks who is calling. You are asked only once.";
      const options = { title: "Look it up", label: "Your e-mail address or web page", submitLabel: "Look up", hint };
      return promptForText(options, (contact) => runLookup({ ...args, contact }));
    }
  }

  const footer = h(
    "div",
    { class: "button-row footer" },
    h("button", { class: "button primary" }, "Save"),
    createButton("search", "Look up", () => runLookup({ song: uri, scope: isAlbum ? "album" : "song" })),
    createButton("plus", "Add", promptForAttribute),
  );
  const content = createScrollArea("stack", header, fieldGrid, details);
  return createScreen(
    createBackHeading("Attributes"),
    createForm({ class: "screen" }, saveAttributes, content, footer),
  );
}
