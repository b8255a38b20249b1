// Entry point: renders the screen for the current route, or the pairing screen.

import { createBanner, createMiniPlayer, createTabBar } from "./components/app-shell.js";
import { closeDialog } from "./components/dialog.js";
import { h } from "./components/dom.js";
import { toastContainer } from "./components/toast.js";
import { openConnection, room, watchRoom } from "./connection.js";
import { parseRoute } from "./routes.js";
import { createJourneyScreen } from "./screens/journey.js";
import { createLearnedScreen } from "./screens/learned.js";
import { createMusicScreen } from "./screens/music.js";
import { createNowPlayingScreen } from "./screens/now-playing.js";
import { createPairingScreen } from "./screens/pair.js";
import { createPlaylistScreen } from "./screens/playlist.js";
import { createQueueScreen } from "./screens/queue.js";
import { createSetupScreen } from "./screens/setup.js";
import { createSongScreen } from "./screens/song.js";
import { createSwarmScreen } from "./screens/swarm.js";

const IDLE_TIMEOUT_MS = 120_000;

/**
 * `id` appears in the URL fragment and in `body[data-screen]`. The first entry is the default.
 * @type {{id: string, tabId: string, createScreen: ScreenFactory}[]}
 */
const SCREENS = [
  { id: "now", tabId: "now", createScreen: createNowPlayingScreen },
  { id: "queue", tabId: "now", createScreen: createQueueScreen },
  { id: "music", tabId: "music", createScreen: createMusicScreen },
  { id: "playlist", tabId: "music", createScreen: createPlaylistScreen },
  { id: "song", tabId: "music", createScreen: createSongScreen },
  { id: "journey", tabId: "journey", createScreen: createJourneyScreen },
  { id: "learned", tabId: "learned", createScreen: createLearnedScreen },
  { id: "swarm", tabId: "swarm", createScreen: createSwarmScreen },
  { id: "setup", tabId: "setup", createScreen: createSetupScreen },
];

const main = h("main", { tabindex: -1 });
const tabBar = createTabBar();
let screenController = new AbortController();
let idleTimeoutId = 0;

function renderScreen() {
  screenController.abort();
  screenController = new AbortController();
  closeDialog();
  if (room.status === "unpaired") {
    document.body.dataset.screen = "pair";
    return main.replaceChildren(createPairingScreen());
  }
  if (!room.state) {
    document.body.dataset.screen = "none";
    const logo = h("img", { src: "icon.svg", alt: "" });
    return main.replaceChildren(h("div", { class: "empty" }, logo, h("h1", {}, "patsd")));
  }
  const { screenId, query } = parseRoute();
  if (screenId.startsWith("pair/")) history.replaceState(null, "", "#now");
  const { id, tabId, createScreen } = SCREENS.find((screen) => screen.id === screenId) ?? SCREENS[0];
  const hadFocus = main.contains(document.activeElement);
  document.body.dataset.screen = id;
  tabBar.selectTab(tabId);
  main.replaceChildren(createScreen(screenController.signal, query));
  if (hadFocus) main.focus();
}

function resetIdleTimeout() {
  document.body.classList.remove("idle");
  clearTimeout(idleTimeoutId);
  idleTimeoutId = setTimeout(() => document.body.classList.add("idle"), IDLE_TIMEOUT_MS);
}

document.body.append(tabBar.element, main, createMiniPlayer(), createBanner(), toastContainer);
addEventListener("hashchange", renderScreen);
for (const type of ["pointerdown", "pointermove", "keydown"]) addEventListener(type, resetIdleTimeout);
watchRoom(null, () => (room.status === "unpaired" ? "pair" : room.state !== null), renderScreen);
resetIdleTimeout();
openConnection();
