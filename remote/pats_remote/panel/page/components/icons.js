import { createSvg } from "./dom.js";

/** @param {number} x @param {number} y @param {number} r */
const traceCircle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

export const ICON_PATHS = {
  play: "M8 5v14l11-7z",
  pause: "M7 5h2.5v14H7zM14.5 5H17v14h-2.5z",
  next: "M6 6v12l9-6zM18 6v12",
  previous: "M18 6v12l-9-6zM6 6v12",
  like: "M12 20C6 15.5 3.5 12.5 3.5 9a4.5 4.5 0 0 1 8.5-2 4.5 4.5 0 0 1 8.5 2c0 3.5-2.5 6.5-8.5 11z",
  cross: "M6 6l12 12M18 6L6 18",
  check: "M5 13l4.5 4.5L19 7",
  plus: "M12 5v14M5 12h14",
  undo: "M8 4L4 8l4 4M4 8h10a6 6 0 0 1 0 12H9",
  refresh: "M20 4v5h-5M19.5 9A8 8 0 1 0 20 13",
  back: "M14 5l-7 7 7 7",
  forward: "M10 5l7 7-7 7",
  down: "M7 10l5 5 5-5",
  swap: "M16 3l4 4-4 4M20 7H6M8 13l-4 4 4 4M4 17h14",
  more: traceCircle(5, 12, 1) + traceCircle(12, 12, 1) + traceCircle(19, 12, 1),
  speak: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3zM8 10v1M12 8v5M16 9.5v2",
  volume: "M4 9.5v5h3l5 4v-13l-5 4zM16 9a4.5 4.5 0 0 1 0 6",
  search: `${traceCircle(10.5, 10.5, 6.5)}M15.5 15.5L20 20`,
  list: "M4 6h16M4 12h16M4 18h9",
  save: "M6 4h12v16l-6-4-6 4z",
  edit: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19z",
  ban: `${traceCircle(12, 12, 8.5)}M6 6l12 12`,
  calmer: "M3 6c9 0 7 12 18 12",
  livelier: "M3 18c9 0 7-12 18-12",
  now: traceCircle(12, 12, 9) + traceCircle(12, 12, 2.5),
  music: `M9 18V6l11-2v12${traceCircle(6, 18, 3)}${traceCircle(17, 16, 3)}`,
  journey: `${traceCircle(5, 18, 2.5)}${traceCircle(19, 6, 2.5)}M7.5 18c7 0 2-12 9-12`,
  learned: `${traceCircle(12, 5, 2.5)}${traceCircle(5, 19, 2.5)}${traceCircle(19, 19, 2.5)}M12 7.5V12M5 16.5V15a3 3 0 0 1 3-3h8a3 3 0 0 1 3 3v1.5`,
  swarm: `${traceCircle(7, 16, 4)}${traceCircle(15, 6, 3)}${traceCircle(19.5, 17, 2)}M9.5 12.8L13 8.5M16.2 9l2.5 6`,
  setup: `M3 7h9M18 7h3M3 17h3M12 17h9${traceCircle(15, 7, 3)}${traceCircle(9, 17, 3)}`,
};

/** @param {IconName} name */
export function createIcon(name) {
  const path = createSvg("path", { d: ICON_PATHS[name] });
  return createSvg("svg", { class: `icon icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": "true" }, path);
}
