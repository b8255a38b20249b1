// Modal dialogs. At most one is open.

import { createButton, createField, createForm, createHint, createIconButton } from "./controls.js";
import { h } from "./dom.js";

/** @type {HTMLDialogElement | null} */
let currentDialog = null;

export const closeDialog = () => currentDialog?.close();

/** @param {string} title @param {Child[]} children */
export function openDialog(title, ...children) {
  closeDialog();
  const heading = h("div", { class: "heading" }, h("h2", {}, title), createIconButton("cross", "Close", closeDialog));
  const dialog = h("dialog", { "aria-label": title }, h("div", { class: "dialog-content" }, heading, ...children));
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  currentDialog = document.body.appendChild(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Returns a handler that closes the dialog and then calls `action`.
 * @param {() => unknown} action
 */
export const closeDialogThen = (action) => () => {
  closeDialog();
  return action();
};

/**
 * @param {{title: string, label: string, submitLabel: string, value?: string, hint?: string}} options
 * @param {(text: string) => unknown} onSubmit receives the trimmed, non-empty text
 */
export function promptForText({ title, label, submitLabel, value, hint }, onSubmit) {
  const input = h("input", { value, required: true, maxlength: 100, pattern: ".*\\S.*", autofocus: true });
  const submitText = closeDialogThen(() => onSubmit(input.value.trim()));
  const controls = [createField(label, input), h("button", { class: "button primary" }, submitLabel)];
  openDialog(title, createForm({ class: "stack" }, submitText, hint && createHint(hint), ...controls));
}

/** @param {string} title @param {string} text @param {string} confirmLabel @param {() => unknown} action */
export function confirmAction(title, text, confirmLabel, action) {
  const cancelButton = createButton(null, "Cancel", closeDialog);
  const confirmButton = createButton(null, confirmLabel, closeDialogThen(action), "danger");
  openDialog(title, createHint(text), h("div", { class: "button-row" }, cancelButton, confirmButton));
}
