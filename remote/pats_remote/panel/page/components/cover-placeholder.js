// Procedural artwork for songs without a cover. One seed selects the palette and another the pattern.

import { createSvg } from "./dom.js";

const LIGHT_COLOR = "#f6eddc";
/** @type {{hue: number, colors: string[]}[]} `hue` is the page's theme; `colors` are ordered darkest first */
const PALETTES = [
  { hue: 16, colors: ["#1d2b3a", "#23706f", "#ee5d36", "#f7b842", LIGHT_COLOR] },
  { hue: 40, colors: ["#2a1a14", "#9c3a1e", "#e2802c", "#f4c04e", LIGHT_COLOR] },
  { hue: 172, colors: ["#0f2a2e", "#17635f", "#3fae9c", "#f2a488", LIGHT_COLOR] },
  { hue: 348, colors: ["#2b1428", "#7d2248", "#e64a5f", "#f8a877", LIGHT_COLOR] },
  { hue: 208, colors: ["#101d3b", "#2150a0", "#58a2e0", "#f5c452", LIGHT_COLOR] },
  { hue: 84, colors: ["#1a2518", "#48672f", "#a3b845", "#f0a13c", LIGHT_COLOR] },
  { hue: 268, colors: ["#1d1638", "#503a9b", "#a580e0", "#fb9778", LIGHT_COLOR] },
  { hue: 28, colors: ["#1b1b20", "#38596b", "#e8743b", "#a9cfcb", LIGHT_COLOR] },
];
const TILE_PATHS = [
  "M0 0h40A40 40 0 0 1 0 40z",
  "M0 0a20 20 0 0 0 40 0zM0 20a20 20 0 0 0 40 0z",
  "M0 0a40 40 0 0 1 40 40A40 40 0 0 1 0 0",
  "M4 20a16 16 0 0 0 32 0 16 16 0 0 0-32 0",
];

/** @typedef {(randomInt: (stop: number) => number, colors: string[]) => Element[]} PatternFactory */

/**
 * Returns a deterministic generator of integers in [0, stop), seeded with the FNV-1a hash of `seed`.
 * @param {string} seed @returns {(stop: number) => number}
 */
function createRng(seed) {
  let state = 2166136261;
  for (const character of seed) state = Math.imul(state ^ (character.codePointAt(0) ?? 0), 16777619);
  return (stop) => {
    state = Math.imul(state ^ (state >>> 15), 2246822507) + 0x9e3779b9;
    return Math.floor((((state ^ (state >>> 13)) >>> 0) / 2 ** 32) * stop);
  };
}

/** @param {number} cx @param {number} cy @param {number} r @param {string} fill */
const createCircle = (cx, cy, r, fill) => createSvg("circle", { cx, cy, r, fill });

/** @param {number} stop */
const createRange = (stop) => [...Array(stop).keys()];

/** @type {PatternFactory} */
const createTilePattern = (randomInt, colors) =>
  createRange(9).map((index) => {
    const colorIndex = randomInt(3);
    const [x, y, angle] = [40 * (index % 3), 40 * Math.floor(index / 3), 90 * randomInt(4)];
    return createSvg(
      "g",
      { transform: `translate(${x} ${y}) rotate(${angle} 20 20)` },
      createSvg("rect", { width: 40, height: 40, fill: colors[colorIndex], "shape-rendering": "crispEdges" }),
      createSvg("path", { d: TILE_PATHS[randomInt(4)], fill: colors[colorIndex + 1 + randomInt(4 - colorIndex)] }),
    );
  });

/** @type {PatternFactory} */
const createSunrisePattern = (randomInt, colors) => {
  const [x, horizonY] = [36 + randomInt(48), 68 + randomInt(16)];
  const stripes = [4, 3, 2, 2, 1].map((colorIndex, row) => {
    const width = 78 - 13 * row - randomInt(12);
    const geometry = { x: x - width / 2 + randomInt(9) - 4, y: horizonY + 4 + 7 * row, width, height: 3.2, rx: 1.6 };
    return createSvg("rect", { ...geometry, fill: colors[colorIndex] });
  });
  const circles = [66, 49, 33, 18].map((radius, index) => createCircle(x, horizonY, radius, colors[index + 1]));
  return [...circles, createSvg("rect", { y: horizonY, width: 120, height: 60, fill: colors[0] }), ...stripes];
};

/** @type {PatternFactory} */
const createOrbitPattern = (randomInt, colors) => {
  const [cx, cy, startAngle] = [40 + randomInt(40), 40 + randomInt(40), randomInt(360)];
  const rings = createRange(11).map((index) =>
    createSvg("circle", {
      cx,
      cy,
      r: 30 + 7 * index,
      fill: "none",
      stroke: colors[1],
      "stroke-width": 2.4 - index / 6,
    }),
  );
  const dots = createRange(3).map((index) => {
    const [angle, distance, color] = [startAngle + 2.2 * index, 37 + 7 * randomInt(2), colors[3 + (index % 2)]];
    return createCircle(cx + distance * Math.cos(angle), cy + distance * Math.sin(angle), 9 - 2.5 * index, color);
  });
  return [...rings, createCircle(cx, cy, 23, colors[2]), createCircle(cx, cy, 3, colors[0]), ...dots];
};

/** @type {PatternFactory} */
const createWavePattern = (randomInt, colors) => [
  createSvg("rect", { width: 120, height: 120, fill: colors[4] }),
  createCircle(28 + randomInt(64), 30, 15, colors[2]),
  ...createRange(4).map((row) => {
    const [y0, y1, y2, y3] = createRange(4).map(() => 36 + 19 * row + randomInt(22));
    return createSvg("path", { d: `M0 ${y0}C40 ${y1 - 22} 70 ${y2 + 22} 120 ${y3}V120H0z`, fill: colors[3 - row] });
  }),
];

/** @type {PatternFactory} */
const createBarPattern = (randomInt, colors) =>
  createRange(6).flatMap((column) => {
    const [x, y, fill] = [11 + 17 * column, 10 + randomInt(44), colors[1 + ((column + randomInt(2)) % 3)]];
    const bar = createSvg("rect", { x, y, width: 13, height: 130, rx: 6.5, fill });
    return [bar, createCircle(x + 6.5, y + 6.5 + 14 * randomInt(4), 4.2, colors[4])];
  });

const PATTERNS = [createTilePattern, createSunrisePattern, createOrbitPattern, createWavePattern, createBarPattern];

/** @param {string} seed */
export const getPalette = (seed) => PALETTES[createRng(seed)(PALETTES.length)];

/** @param {string} paletteSeed @param {string} patternSeed */
export function createPlaceholder(paletteSeed, patternSeed) {
  const { colors } = getPalette(paletteSeed);
  const randomInt = createRng(patternSeed);
  const createPattern = PATTERNS[randomInt(PATTERNS.length + 1) % PATTERNS.length]; // the first has double weight
  const properties = { viewBox: "0 0 120 120", preserveAspectRatio: "xMidYMid slice", "aria-hidden": "true" };
  const background = createSvg("rect", { width: 120, height: 120, fill: colors[0] });
  return createSvg("svg", properties, background, ...createPattern(randomInt, colors));
}
