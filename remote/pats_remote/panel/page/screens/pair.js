// The screen for an unpaired browser. It has an on-screen keypad, because a kiosk has no keyboard.

import { createForm, createHint } from "../components/controls.js";
import { h } from "../components/dom.js";
import { formatSentence } from "../components/format.js";
import { createIcon } from "../components/icons.js";
import { openConnection } from "../connection.js";
import { buildHref, parseRoute } from "../routes.js";

const CODE_LENGTH = 6;
const PLATFORM_NAMES = ["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"];

export function createPairingScreen() {
  const input = h("input", {
    class: "code",
    "aria-label": "Pairing code",
    inputmode: "none",
    autocomplete: "one-time-code",
    placeholder: "······",
  });
  const errorLabel = h("p", { class: "error-message", role: "alert" });
  let isSubmitting = false;

  async function submitCode() {
    if (isSubmitting || input.value.length < CODE_LENGTH) return;
    isSubmitting = true;
    const platform = PLATFORM_NAMES.find((name) => navigator.userAgent.includes(name));
    try {
      const body = JSON.stringify({ code: input.value, name: platform ? `Browser on ${platform}` : "Browser" });
      const { error } = await (await fetch("pair", { method: "POST", body })).json();
      if (!error && (await openConnection())) return;
      const message = error?.message.replaceAll("`", "") ?? "the panel needs its cookie to be allowed";
      errorLabel.textContent = formatSentence(message);
    } catch {
      errorLabel.textContent = "The jukebox does not answer. Try again.";
    }
    input.value = "";
    isSubmitting = false;
  }

  /** @param {string} text */
  function setCode(text) {
    input.value = text.replace(/\D/g, "").slice(0, CODE_LENGTH);
    errorLabel.textContent = "";
    submitCode();
  }

  input.addEventListener("input", () => setCode(input.value));
  const digitButtons = [..."1234567890"].map((digit) =>
    h("button", { type: "button", class: "button", onclick: () => setCode(input.value + digit) }, digit),
  );
  const eraseButton = h("button", { type: "button", class: "button", "aria-label": "Erase" }, createIcon("back"));
  eraseButton.addEventListener("click", () => setCode(input.value.slice(0, -1)));

  const [screenId, scannedCode] = parseRoute().screenId.split("/");
  if (screenId === "pair" && scannedCode) {
    history.replaceState(null, "", buildHref("now"));
    setCode(scannedCode);
  }
  requestAnimationFrame(() => input.focus());
  const command = h("kbd", {}, "pats invite");
  const hint = createHint("Get a code from Setup on a paired panel, or run ", command, " on the server.");
  const logo = h("img", { src: "icon.svg", alt: "" });
  const prompt = h("div", { class: "stack" }, logo, h("h1", {}, "Pair this panel"), hint, input, errorLabel);
  const keypad = h("div", { class: "keypad" }, ...digitButtons, eraseButton);
  return createForm({ class: "pairing" }, submitCode, prompt, keypad);
}
