// A context's decision tree, laid out top-down if it fits the width, and as an indented list otherwise.

import { h } from "./dom.js";

const LEAF_WIDTH_REM = 6.5;
const CATEGORY_LABELS = { preferred: "Prefers", rejected: "Avoids", indecisive: "Unsure" };

/** @param {TreeNode} node @returns {number} */
const countLeaves = (node) => (node.yes && node.no ? countLeaves(node.yes) + countLeaves(node.no) : 1);

/** @param {TreeNode} node @param {string} [edgeText] the label of the edge from its parent @returns {HTMLElement} */
function createSubtree(node, edgeText) {
  const edgeLabel = edgeText && h("small", { class: "edge-label" }, edgeText);
  const item = h("li", { "--leaf-count": countLeaves(node) }, edgeLabel);
  if (node.yes && node.no) {
    const children = h("ul", {}, createSubtree(node.yes, "yes"), createSubtree(node.no, "no"));
    item.append(h("span", { class: "node" }, `${node.test}?`), children);
  } else if (node.category) {
    const counts = [node.liked && `${node.liked} for`, node.rejected && `${node.rejected} against`].filter(Boolean);
    const labels = [h("b", {}, CATEGORY_LABELS[node.category]), h("small", {}, counts.join(", "))];
    item.append(h("span", { class: `node ${node.category}` }, ...labels));
  }
  return item;
}

/** @param {TreeNode} root */
export function createTree(root) {
  const element = h("ul", { class: "tree", "aria-label": "The rules as a tree" }, createSubtree(root));
  /** @type {ResizeObserver} */
  const resizeObserver = new ResizeObserver(() => {
    if (!element.isConnected) return resizeObserver.disconnect();
    const remPx = parseFloat(getComputedStyle(document.documentElement).fontSize);
    const fitsTopDown = element.clientWidth >= countLeaves(root) * LEAF_WIDTH_REM * remPx;
    requestAnimationFrame(() => (element.className = fitsTopDown ? "tree top-down" : "tree indented"));
  });
  resizeObserver.observe(element);
  return element;
}
