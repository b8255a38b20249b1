// A line chart of a journey, with one point for each song.

import { createSvg, h } from "./dom.js";

const MAX_NUMBERED_POINTS = 14;
const MIN_VALUE_RANGE = 0.25; // a nearly constant series must not be scaled up to the full height
/** @type {Record<string, [top: string, bottom: string]>} */
const AXIS_LABELS = { energy: ["Livelier", "Calmer"], progress: ["Like the last", "Like the first"] };

/** @param {JourneyResult} route */
export function createCurve({ songs, curve: { of: quantity, values } }) {
  const [min, max] = [Math.min(...values), Math.max(...values)];
  const points = values.map((value, index) => [
    5 + (90 * index) / (values.length - 1),
    50 - (56 * (value - (min + max) / 2)) / Math.max(max - min, MIN_VALUE_RANGE),
  ]);
  const segments = points.slice(1).map(([x, y], index) => {
    const [previousX, previousY] = points[index];
    return `C${(previousX + x) / 2} ${previousY} ${(previousX + x) / 2} ${y} ${x} ${y}`;
  });
  const path = `M0 ${points[0][1]}L${points[0]}${segments.join("")}H100`;
  const chart = createSvg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    createSvg("linearGradient", { id: "area", x2: 0, y2: 1 }, createSvg("stop"), createSvg("stop", { offset: 1 })),
    createSvg("path", { d: `${path}V100H0z`, fill: "url(#area)" }),
    createSvg("path", { d: path, class: "line" }),
  );
  const isNumbered = songs.length <= MAX_NUMBERED_POINTS;
  const markers = points.map(([x, y], index) => {
    const properties = { title: songs[index].title, "--x": `${x}%`, "--y": `${y}%` };
    return h("i", { class: isNumbered ? "dot numbered" : "dot", ...properties }, isNumbered && `${index + 1}`);
  });
  const description = `The route by ${quantity}, from ${songs[0].title} to ${songs.at(-1)?.title}`;
  const axisLabels = AXIS_LABELS[quantity]?.map((label) => h("small", {}, label)) ?? [];
  return h("div", { class: "curve", role: "img", "aria-label": description }, chart, ...axisLabels, ...markers);
}
