// A stacked bar chart of a context's kept, skipped and rejected picks per week.

import { createHint } from "./controls.js";
import { h } from "./dom.js";

export const REPORT_WEEK_COUNT = 6;

/** @param {Week} counts */
const countKept = ({ picks, rejected, skipped }) => picks - rejected - skipped;

/** @param {Week} counts */
function createBar(counts) {
  const { week, picks, skipped, rejected } = counts;
  const date = new Date(`${week}T12:00`).toLocaleDateString("en", { day: "numeric", month: "short" });
  const label = `Week of ${date}: ${picks} picks, ${skipped} skipped, ${rejected} rejected`;
  const segments = Object.entries({ rejected, skipped, kept: countKept(counts) }).map(
    ([kind, count]) => count > 0 && h("i", { class: kind, "--count": count }),
  );
  const bar = h("span", { class: "bar" }, ...segments);
  return h("div", { role: "img", "aria-label": label, title: label }, bar, h("small", {}, date));
}

/** @param {Results["report"]} report */
export function createReport({ weeks, text }) {
  const latest = weeks.at(-1);
  if (!latest) return [createHint(text)];
  const keptPercent = Math.round((100 * countKept(latest)) / latest.picks);
  const emptyBars = Array.from({ length: REPORT_WEEK_COUNT - weeks.length }, () => h("span", { class: "bar" }));
  const legendItems = ["kept", "skipped", "rejected"].map((kind) => h("span", {}, h("i", { class: kind }), kind));
  return [
    h("p", { class: "statistic" }, h("b", {}, `${keptPercent}%`), " of its picks were kept in the latest week"),
    h("div", { class: "weeks" }, ...weeks.map(createBar), ...emptyBars),
    h("p", { class: "legend" }, ...legendItems),
    createHint(text),
  ];
}
