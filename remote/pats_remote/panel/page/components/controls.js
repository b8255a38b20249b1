// Buttons, form fields and layout containers.

import { h } from "./dom.js";
import { createIcon } from "./icons.js";

/**
 * Creates a button that has the class `busy` and ignores clicks until `onClick` settles.
 * @param {Properties} properties @param {() => unknown} onClick @param {Child[]} children
 */
export function createAsyncButton(properties, onClick, ...children) {
  const element = h("button", { type: "button", ...properties }, ...children);
  element.addEventListener("click", async () => {
    if (element.classList.contains("busy")) return;
    element.classList.add("busy");
    try {
      await onClick();
    } finally {
      element.classList.remove("busy");
    }
  });
  return element;
}

/** @param {IconName | null} icon @param {string} label @param {() => unknown} onClick */
export const createButton = (icon, label, onClick, className = "") =>
  createAsyncButton({ class: `button ${className}` }, onClick, icon && createIcon(icon), h("span", {}, label));

/** @param {IconName} icon @param {string} label @param {() => unknown} onClick */
export const createIconButton = (icon, label, onClick, className = "") =>
  createAsyncButton(
    { class: `icon-button ${className}`, "aria-label": label, title: label },
    onClick,
    createIcon(icon),
  );

/**
 * Creates a range input whose track is filled up to the thumb. `setValue` has no effect during a drag.
 * @param {Properties} properties
 */
export function createSlider(properties) {
  const input = h("input", { type: "range", min: 0, ...properties });
  let isDragging = false;
  const updateTrack = () =>
    input.style.setProperty("--fraction", `${(+input.value - +input.min) / (+input.max - +input.min || 1)}`);
  updateTrack();
  input.addEventListener("input", updateTrack);
  input.addEventListener("pointerdown", () => (isDragging = true));
  for (const type of ["pointerup", "pointercancel", "blur"])
    input.addEventListener(type, () => setTimeout(() => (isDragging = false)));
  /** @param {number} value */
  const setValue = (value) => {
    if (isDragging) return;
    input.value = `${value}`;
    updateTrack();
  };
  return { input, setValue };
}

/** @param {string} label @param {HTMLElement} input @param {Child} [caption] */
export const createField = (label, input, caption) =>
  h("label", { class: "field" }, h("span", {}, h("span", {}, label), caption && h("small", {}, caption)), input);

/** @param {Properties} properties @param {string[][]} options [value, label] pairs @param {string} [selectedValue] */
export function createSelect(properties, options, selectedValue) {
  const children = options.map(([value, label]) => h("option", { value, selected: value === selectedValue }, label));
  return h("select", properties, ...children);
}

/** @param {Properties} properties @param {() => unknown} onSubmit @param {Child[]} children */
export function createForm(properties, onSubmit, ...children) {
  const element = h("form", properties, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return element;
}

/** @param {string} label @param {{text: string, href: string, isCurrent: boolean}[]} chips */
export function createChips(label, chips) {
  const links = chips.map(({ text, href, isCurrent }) => h("a", { href, "aria-current": isCurrent && "true" }, text));
  const currentLink = links.find((link) => link.hasAttribute("aria-current"));
  requestAnimationFrame(() => currentLink?.scrollIntoView({ block: "nearest" }));
  return h("nav", { class: "chips", "aria-label": label }, ...links);
}

/** @param {Child} title @param {Child[]} controls */
export const createHeading = (title, ...controls) => h("header", { class: "heading" }, h("h1", {}, title), ...controls);

/** @param {Child} title @param {Child[]} controls */
export function createBackHeading(title, ...controls) {
  const backButton = createIconButton("back", "Back", () => history.back());
  return h("header", { class: "heading nested" }, backButton, h("h1", {}, title), ...controls);
}

/** @param {string} title @param {Child[]} children */
export const createCard = (title, ...children) => h("section", { class: "card" }, h("h2", {}, title), ...children);

/** @param {Child[]} children */
export const createHint = (...children) => h("p", { class: "hint" }, ...children);

/** @param {IconName} icon @param {string} title @param {string} text */
export const createEmptyState = (icon, title, text) =>
  h("div", { class: "empty" }, createIcon(icon), h("h2", {}, title), createHint(text));

/** @param {string} className @param {Child[]} children */
export const createScrollArea = (className, ...children) =>
  h("div", { class: `scroll-area ${className}` }, ...children);

/** @param {Child[]} children */
export const createScreen = (...children) => h("div", { class: "screen" }, ...children);
