// Transient notifications, at the top of the page so that they do not cover the transport controls.

import { createButton } from "./controls.js";
import { h } from "./dom.js";

const BASE_DURATION_MS = 4000;
const DURATION_PER_CHARACTER_MS = 40;
const UNDO_DURATION_MS = 10_000;

export const toastContainer = h("div", { class: "toasts", role: "status" });

/**
 * Shows `text` in place of the previous toast. `learned` toasts have a separate slot.
 * @param {string} text @param {{kind?: "info" | "error" | "learned", onUndo?: () => unknown}} options
 */
export function showToast(text, { kind = "info", onUndo } = {}) {
  const element = h("div", { class: `toast ${kind}` }, h("p", {}, text));
  const handleUndo = () => {
    element.remove();
    onUndo?.();
  };
  if (onUndo) element.append(createButton("undo", "Undo", handleUndo));
  toastContainer.querySelector(kind === "learned" ? ".learned" : ".info, .error")?.remove();
  toastContainer.append(element);
  const durationMs = onUndo ? UNDO_DURATION_MS : BASE_DURATION_MS + DURATION_PER_CHARACTER_MS * text.length;
  setTimeout(() => element.remove(), durationMs);
  return element;
}
