// Cover art, layered over a placeholder that remains visible if there is no image.

import { createPlaceholder, getPalette } from "./cover-placeholder.js";
import { h } from "./dom.js";

const SMALL_SIZE_PX = 128;
const LARGE_SIZE_PX = 900;
const SAMPLE_SIZE_PX = 16;
const LOAD_DELAY_MS = 350; // a row that is removed sooner, by scrolling or typing, requests no image

/** @typedef {Pick<Song, "uri" | "album">} CoverSource */

/** @param {CoverSource} song */
const getPaletteSeed = (song) => song.album || song.uri;

/** @param {CoverSource} song @param {number} sizePx */
function createImage(song, sizePx) {
  const query = new URLSearchParams({ song: song.uri, size: `${sizePx}` });
  const image = h("img", { alt: "", loading: "lazy", src: `cover?${query}` });
  image.addEventListener("load", () => image.classList.add("loaded"));
  image.addEventListener("error", () => image.remove());
  return image;
}

/** @param {CoverSource} song */
export function createCover(song) {
  const element = h("span", { class: "cover" }, createPlaceholder(getPaletteSeed(song), song.uri));
  setTimeout(() => element.isConnected && element.append(createImage(song, SMALL_SIZE_PX)), LOAD_DELAY_MS);
  return element;
}

/** @param {Song} song */
export const createLargeCover = (song) =>
  h("span", { class: "cover" }, createPlaceholder(getPaletteSeed(song), song.uri), createImage(song, LARGE_SIZE_PX));

/** @type {Song | null} */
let themeSong = null;

/**
 * Sets the page's `--hue` from the cover of `song`, unless a later call supersedes it before the image loads.
 * @param {Song} song
 */
export function applyCoverHue(song) {
  themeSong = song;
  const image = createImage(song, SMALL_SIZE_PX);
  const setHue = (hue = getPalette(getPaletteSeed(song)).hue) =>
    themeSong === song && document.documentElement.style.setProperty("--hue", `${Math.round(hue)}`);
  image.addEventListener("load", () => setHue(computeMeanHue(image)));
  image.addEventListener("error", () => setHue());
  image.loading = "eager";
}

/**
 * Returns the circular mean of hue in degrees, weighted by squared chroma, or undefined for a greyscale image.
 * @param {HTMLImageElement} image
 */
function computeMeanHue(image) {
  const context = h("canvas", { width: SAMPLE_SIZE_PX, height: SAMPLE_SIZE_PX }).getContext("2d");
  if (!context) return undefined;
  context.drawImage(image, 0, 0, SAMPLE_SIZE_PX, SAMPLE_SIZE_PX);
  const pixels = context.getImageData(0, 0, SAMPLE_SIZE_PX, SAMPLE_SIZE_PX).data;
  let [x, y] = [0, 0];
  for (let offset = 0; offset < pixels.length; offset += 4) {
    const [red, green, blue] = pixels.subarray(offset, offset + 3);
    const [alpha, beta] = [red - (green + blue) / 2, ((green - blue) * Math.sqrt(3)) / 2];
    const chroma = Math.hypot(alpha, beta);
    x += alpha * chroma;
    y += beta * chroma;
  }
  return Math.hypot(x, y) < 20 * SAMPLE_SIZE_PX ** 2 ? undefined : ((Math.atan2(y, x) * 180) / Math.PI + 360) % 360;
}
