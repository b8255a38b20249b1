// Elements that persist across screens: the tab bar, the mini player and the connection banner.

import { room, watchRoom } from "../connection.js";
import { buildHref } from "../routes.js";
import { createIconButton } from "./controls.js";
import { applyCoverHue } from "./cover.js";
import { h, setChildren } from "./dom.js";
import { joinWithDots } from "./format.js";
import { createIcon } from "./icons.js";
import { createSongSummary } from "./songs.js";
import { createPlayButton } from "./transport.js";
import { bindLikedState, rejectCurrentSong, toggleLike } from "./verdicts.js";

/** @type {[id: IconName, label: string][]} */
const TABS = [
  ["now", "Playing"],
  ["music", "Music"],
  ["journey", "Journey"],
  ["learned", "Learned"],
  ["swarm", "Swarm"],
  ["setup", "Setup"],
];

export function createTabBar() {
  const links = TABS.map(([id, label]) => h("a", { href: buildHref(id) }, createIcon(id), h("span", {}, label)));
  /** @param {string} tabId */
  function selectTab(tabId) {
    for (const [index, [id]] of TABS.entries()) links[index].setAttribute("aria-current", `${id === tabId}`);
  }
  return { element: h("nav", { class: "tabs", "aria-label": "Screens" }, ...links), selectTab };
}

export function createMiniPlayer() {
  const link = h("a", { class: "item", href: buildHref("now") });
  const buttons = [
    createIconButton("cross", "Not this one", rejectCurrentSong, "flat"),
    bindLikedState(null, createIconButton("like", "Like", toggleLike, "flat")),
    createPlayButton(null),
  ];
  const element = h("aside", { class: "mini-player row", "aria-label": "Playing" }, link, ...buttons);
  /** @param {Song | null | undefined} song */
  function renderSong(song) {
    element.hidden = !song;
    document.title = joinWithDots(song?.title, song?.artist, "patsd");
    if (!song) return;
    setChildren(link, ...createSongSummary(song));
    applyCoverHue(song);
  }
  watchRoom(null, () => room.state?.song, renderSong);
  return element;
}

function getBannerText() {
  if (room.status === "disconnected") return "Reconnecting…";
  if (room.status === "offline") return "The jukebox is away. Reconnecting…";
  return room.status === "online" && room.state?.mpd === false ? "MPD is away. Waiting for it…" : "";
}

export function createBanner() {
  const element = h("div", { class: "banner", role: "alert" });
  watchRoom(null, getBannerText, (text) => {
    element.textContent = text;
    document.body.classList.toggle("offline", text !== "");
  });
  return element;
}
