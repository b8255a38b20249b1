// A context's rules, report, limits and feedback.

import { runCommand, runWithToast, watchQuery } from "../commands.js";
import {
  createButton,
  createCard,
  createChips,
  createField,
  createForm,
  createHint,
  createScreen,
  createScrollArea,
  createSlider,
} from "../components/controls.js";
import { confirmAction } from "../components/dialog.js";
import { h, setChildren } from "../components/dom.js";
import { createRatingsCard, createVerdictCards, getFeedbackDependencies } from "../components/feedback-cards.js";
import { createReport, REPORT_WEEK_COUNT } from "../components/report.js";
import { createTree } from "../components/tree.js";
import { room, watchRoom } from "../connection.js";
import { buildHref, navigateTo, reloadScreen } from "../routes.js";

/** @type {ScreenFactory} */
export function createLearnedScreen(abortSignal, query) {
  const context = query.context ?? room.state?.context ?? "";
  const heading = h("header", { class: "heading" });
  const getContextNames = () => room.contexts.map(({ name }) => name);
  watchRoom(abortSignal, getContextNames, (names) => {
    const chips = names.map((text) => ({
      text,
      href: buildHref("learned", { context: text }),
      isCurrent: text === context,
    }));
    setChildren(heading, h("h1", {}, "Learned"), createChips("Contexts", chips));
  });

  const [rulesView, reportView] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  /** @param {Results["rules"]} result */
  const renderRules = (result) => setChildren(rulesView, ...createRules(result));
  /** @param {Results["report"]} result */
  const renderReport = (result) => setChildren(reportView, ...createReport(result));
  const reportArguments = { context, weeks: REPORT_WEEK_COUNT };
  const refreshRules = watchQuery(abortSignal, "rules", { context }, renderRules, getFeedbackDependencies);
  const refreshReport = watchQuery(abortSignal, "report", reportArguments, renderReport, getFeedbackDependencies);
  const refreshViews = () => Promise.all([refreshRules(), refreshReport()]);

  const deleteContext = async () =>
    (await runWithToast("forget", { context })) && (query.context ? navigateTo("learned") : reloadScreen());
  const confirmDeletion = () =>
    confirmAction(`Forget ${context}?`, "Its verdicts, rules and ratings go for good.", "Forget", deleteContext);
  const deleteButton = createButton("ban", "Forget this context", confirmDeletion, "danger");
  const cards = [
    createCard("Rules", rulesView),
    createCard("Report card", reportView),
    createCard("Limits", createLimitsForm(abortSignal, context)),
    ...createVerdictCards(abortSignal, context, refreshViews),
    createRatingsCard(abortSignal, context, refreshViews),
    createCard("Start afresh", createHint("Other contexts keep what they know."), deleteButton),
  ];
  cards[0].classList.add("wide");
  return createScreen(heading, createScrollArea("cards", ...cards));
}

/** @param {Results["rules"]} result */
function createRules({ rules, tree }) {
  const items = rules.map((rule) =>
    h("li", { class: rule.split(":")[0].toLowerCase() }, h("i", { class: "dot" }), rule),
  );
  const hint = createHint("No rule stands out yet. Like some songs and reject others, and the reasons appear here.");
  return [rules.length ? h("ul", { class: "rules" }, ...items) : hint, "test" in tree && createTree(tree)];
}

/** @param {AbortSignal} abortSignal @param {string} context */
function createLimitsForm(abortSignal, context) {
  const adventure = createSlider({ max: 1, step: 0.1, value: 0.5 });
  adventure.input.addEventListener("change", () => runCommand("limit", { context, adventure: +adventure.input.value }));
  const yearsInput = h("input", { placeholder: "Any, or 1950-1969" });
  const genresInput = h("input", { placeholder: "Any, or jazz; soul" });
  watchQuery(abortSignal, "limit", { context }, ({ limits }) => {
    adventure.setValue(limits.adventure);
    yearsInput.value = limits.years.some(Boolean) ? limits.years.join("-") : "";
    genresInput.value = limits.genres.join("; ");
  });
  function saveLimits() {
    const genres = genresInput.value.split(";").filter((genre) => genre.trim());
    return runWithToast("limit", { context, years: yearsInput.value.trim() || "any", genres });
  }
  const fields = [
    createField("Adventure", adventure.input, "familiar to far afield"),
    createField("Years", yearsInput),
    createField("Genres", genresInput),
  ];
  return createForm({ class: "stack" }, saveLimits, ...fields, h("button", { class: "button" }, "Keep to these"));
}
