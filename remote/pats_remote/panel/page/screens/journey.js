// The journey planner: two endpoints and the route between them.

import { coalesceCalls, runQuery } from "../commands.js";
import {
  createAsyncButton,
  createButton,
  createEmptyState,
  createHeading,
  createIconButton,
  createScreen,
  createScrollArea,
  createSelect,
} from "../components/controls.js";
import { createCover } from "../components/cover.js";
import { createCurve } from "../components/curve.js";
import { closeDialogThen, openDialog } from "../components/dialog.js";
import { h, setChildren } from "../components/dom.js";
import { formatCount, joinWithDots } from "../components/format.js";
import { createIcon } from "../components/icons.js";
import { createSearchBox } from "../components/search.js";
import {
  createLabels,
  createSongRow,
  openRatingDialog,
  openSaveDialog,
  openSongDialog,
  startPlayback,
} from "../components/songs.js";
import { room, watchRoom } from "../connection.js";
import { buildHref } from "../routes.js";

const MAX_SUGGESTIONS = 5;
const SIZE_OPTIONS = [
  ...[5, 10, 20].map((songCount) => [`length ${songCount}`, `${songCount} songs`]),
  ...[30, 60, 120].map((minutes) => [`minutes ${minutes}`, `${minutes} minutes`]),
];
const DIRECTIONS = /** @type {const} */ ([
  { direction: "down", icon: "calmer", label: "Wind down", title: "Somewhere calmer" },
  { direction: "up", icon: "livelier", label: "Wind up", title: "Somewhere livelier" },
]);

/** Module state, so that it persists across navigation. */
const plan = {
  start: /** @type {Song | null} */ (null),
  end: /** @type {Song | (typeof DIRECTIONS)[number] | null} */ (null),
  size: "length 10",
  route: /** @type {JourneyResult | null} */ (null),
};

/** @type {ScreenFactory} */
export function createJourneyScreen(abortSignal, query) {
  const [endpointsView, routeView] = [h("div", { class: "endpoints" }), h("div")];
  const footer = h("div", { class: "button-row footer" });

  const fetchRoute = coalesceCalls(async () => {
    const { start, end } = plan;
    const [unit, amount] = plan.size.split(" ");
    const target = end && ("uri" in end ? { end: end.uri } : { direction: end.direction });
    plan.route = start && target && (await runQuery("journey", { start: start.uri, ...target, [unit]: +amount }));
    renderRoute();
  });

  /** @param {Partial<typeof plan>} changes */
  function updatePlan(changes) {
    Object.assign(plan, changes);
    renderEndpoints();
    return fetchRoute();
  }

  function renderEndpoints() {
    const { start, end } = plan;
    const isSwappable = end === null || "uri" in end;
    const swapEndpoints = () => isSwappable && updatePlan({ start: end, end: start });
    const swapButton = createIconButton("swap", "Swap the ends", swapEndpoints, "flat");
    swapButton.disabled = !isSwappable;
    const directionButtons = DIRECTIONS.map((option) => {
      const onClick = closeDialogThen(() => updatePlan({ end: option }));
      return createButton(option.icon, option.label, onClick);
    });
    const directionRow = h("div", { class: "button-row" }, ...directionButtons);
    const pickStart = () => openSongPicker("The first song", (song) => updatePlan({ start: song }));
    const pickEnd = () => openSongPicker("The last song", (song) => updatePlan({ end: song }), directionRow);
    setChildren(
      endpointsView,
      createEndpoint("From", start, pickStart),
      swapButton,
      createEndpoint("To", end, pickEnd),
    );
  }

  function renderRoute() {
    const { route } = plan;
    footer.hidden = !route;
    const emptyText = "The songs between them lead from one to the other, a small step at a time.";
    if (!route) return setChildren(routeView, createEmptyState("journey", "Pick two ends", emptyText));
    const { songs, context } = route;
    const uris = songs.map((song) => song.uri);
    const duration = route.minutes && formatCount(Math.round(route.minutes), "minute");
    const summary = h("h2", { class: "label" }, joinWithDots(formatCount(uris.length, "song"), duration));
    const rows = songs.map((song) => createSongRow(song, () => openSongDialog(song)));
    setChildren(routeView, createCurve(route), summary, h("ol", { class: "numbered", "aria-label": "Route" }, ...rows));
    const [unit, amount] = plan.size.split(" ");
    const minutes = unit === "minutes" ? +amount : undefined;
    const direction = plan.end && "direction" in plan.end ? plan.end.direction : undefined;
    // A journey with a direction has a single song if its start is already at the extreme.
    const remainder = uris.length > 1 ? { via: uris.slice(1, -1), end: uris.at(-1) } : {};
    const playArguments = { minutes, direction, start: uris[0], ...remainder, context, play: true };
    setChildren(
      footer,
      createButton("play", "Play", () => startPlayback(playArguments, "journey"), "primary"),
      createButton("check", "Rate", () => openRatingDialog(uris, context)),
      createButton("save", "Save", () => openSaveDialog(uris, `${songs[0].title} to ${songs.at(-1)?.title}`)),
    );
  }

  const sizeSelect = createSelect({ "aria-label": "Length" }, SIZE_OPTIONS, plan.size);
  sizeSelect.addEventListener("change", () => updatePlan({ size: sizeSelect.value }));
  plan.start ??= room.state?.song ?? null;
  renderEndpoints();
  renderRoute();
  for (const name of ["start", "end"].filter((name) => query[name])) {
    runQuery("song", { song: query[name] }).then((result) => result && updatePlan({ [name]: result.song }));
  }
  history.replaceState(null, "", buildHref("journey"));
  const ensureRoute = () => plan.route ?? fetchRoute();
  watchRoom(abortSignal, () => room.connectionCount, ensureRoute);
  return createScreen(createHeading("Journey", sizeSelect), createScrollArea("", endpointsView, routeView), footer);
}

/** @param {string} label @param {typeof plan.end} endpoint @param {() => void} onClick */
function createEndpoint(label, endpoint, onClick) {
  const isSong = endpoint !== null && "uri" in endpoint;
  const cover = isSong ? createCover(endpoint) : h("span", { class: "cover" }, createIcon(endpoint?.icon ?? "plus"));
  const labels = createLabels(endpoint?.title ?? "Pick a song", "");
  labels.prepend(h("small", {}, `${label} `));
  return createAsyncButton({ class: "endpoint item" }, onClick, cover, labels);
}

/** @param {string} title @param {(song: Song) => unknown} onSelect @param {HTMLElement} [extraOptions] */
function openSongPicker(title, onSelect, extraOptions) {
  /** @param {Song} song */
  function createRow(song) {
    const onClick = closeDialogThen(() => onSelect(song));
    return createSongRow(song, onClick);
  }
  const rows = [room.state?.song ?? [], room.queue].flat().slice(0, MAX_SUGGESTIONS).map(createRow);
  const suggestions = createScrollArea("stack", extraOptions, rows.length > 0 && h("ul", {}, ...rows));
  const { element, input, results } = createSearchBox(createRow, (text) => (suggestions.hidden = text !== ""));
  openDialog(title, element, suggestions, results).classList.add("full-height");
  input.focus();
}
