// Element construction. Strings become only text nodes and attribute values, so song tags cannot inject markup.

/** @type {<E extends Element>(element: E, properties: Properties, children: Child[]) => E} */
function initializeElement(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === undefined || value === null || value === false) continue;
    else if (name.startsWith("--") && element instanceof HTMLElement) element.style.setProperty(name, `${value}`);
    else element.setAttribute(name, value === true ? "" : `${value}`);
  }
  element.append(...removeFalsy(children));
  return element;
}

/** @param {Child[]} children */
const removeFalsy = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * Hyperscript: creates an element. In `properties`, `on*` is an event listener, `--*` a CSS custom property, and any
 * other name an attribute.
 * @type {<T extends keyof HTMLElementTagNameMap>(tag: T, properties?: Properties, ...children: Child[]) => HTMLElementTagNameMap[T]}
 */
export const h = (tag, properties = {}, ...children) =>
  initializeElement(document.createElement(tag), properties, children);

/** @param {string} tag @param {Properties} [properties] @param {Child[]} children */
export const createSvg = (tag, properties = {}, ...children) =>
  initializeElement(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

/**
 * Replaces the children of `parent`, and keeps the keyboard focus at the same index among its focusable descendants.
 * @param {Element} parent @param {Child[]} children
 */
export function setChildren(parent, ...children) {
  const getFocusable = () => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("a, button, input, select")]);
  const focusIndex = getFocusable().indexOf(/** @type {HTMLElement} */ (document.activeElement));
  parent.replaceChildren(...removeFalsy(children));
  if (focusIndex >= 0) (getFocusable()[focusIndex] ?? getFocusable().at(-1))?.focus({ preventScroll: true });
}
