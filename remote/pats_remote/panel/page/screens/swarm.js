// A live view of the swarm. The page polls for snapshots, so there is no traffic unless this screen is visible.

import { coalesceCalls, runQuery, runWithToast } from "../commands.js";
import { createAsyncButton, createButton, createHeading, createHint, createScreen } from "../components/controls.js";
import { closeDialogThen, openDialog } from "../components/dialog.js";
import { h } from "../components/dom.js";
import { formatCount, joinWithDots } from "../components/format.js";
import { createLabels } from "../components/songs.js";
import { groupByFlock, SwarmAnimation } from "../components/swarm-animation.js";
import { drawSwarm } from "../components/swarm-renderer.js";
import { room, watchRoom } from "../connection.js";

const POLL_INTERVAL_MS = 2000;
const STEP_DURATION_MS = 1000 / 60;
const MAX_STEPS_PER_FRAME = 4;
const STATIC_LAYOUT_STEPS = 200;
const PIXELS_PER_NODE = 2400;
const [MIN_NODES, MAX_NODES] = [60, 160];
const HIT_RADIUS_PX = 36;
const MAX_SEEDS = 9;

/** @type {ScreenFactory} */
export function createSwarmScreen(abortSignal) {
  const description = "Songs as marbles, each joined to the song that it follows";
  const canvas = h("canvas", { role: "img", "aria-label": description });
  const viewport = h("div", { class: "swarm-viewport" }, canvas);
  const context = canvas.getContext("2d");
  const hint = createHint();
  const animation = new SwarmAnimation();
  const isStatic = matchMedia("(prefers-reduced-motion: reduce)").matches;
  /** @type {SwarmParticle[]} */
  let nodes = [];
  /** @type {string | undefined} */
  let hoveredUri;
  let steppedAtMs = 0;

  const drawFrame = () => context && drawSwarm(context, animation, room.state?.song?.uri, hoveredUri);

  /** @param {number} nowMs */
  function handleAnimationFrame(nowMs) {
    if (abortSignal.aborted) return;
    const stepCount = Math.min(Math.round((nowMs - steppedAtMs) / STEP_DURATION_MS), MAX_STEPS_PER_FRAME);
    if (stepCount > 0) {
      for (let step = 0; step < stepCount; step++) animation.advanceStep();
      steppedAtMs = nowMs;
      drawFrame();
    }
    requestAnimationFrame(handleAnimationFrame);
  }

  const pollSwarm = coalesceCalls(async () => {
    if (document.hidden || abortSignal.aborted || !viewport.clientWidth) return;
    const capacity = Math.round((animation.width * animation.height) / PIXELS_PER_NODE);
    const result = await runQuery("swarm", { most: Math.min(Math.max(capacity, MIN_NODES), MAX_NODES) });
    if (!result) return;
    nodes = result.marbles;
    animation.setNodes(nodes);
    const statusText = result.settled ? "Touch a flock to hear it." : "Songs are still finding their flocks.";
    hint.textContent = nodes.length ? statusText : "No songs yet.";
    for (let step = 0; isStatic && step < STATIC_LAYOUT_STEPS; step++) animation.advanceStep();
    drawFrame();
  });

  /** @param {SwarmParticle} node */
  function playFlock({ uri, flock }) {
    const members = nodes.filter((node) => node.flock === flock && node.uri !== uri);
    return runWithToast("start", { song: uri, seeds: members.slice(0, MAX_SEEDS).map((node) => node.uri) });
  }

  /** @param {MouseEvent} event */
  const findNodeAt = (event) => animation.findNearestNode({ x: event.offsetX, y: event.offsetY }, HIT_RADIUS_PX);
  canvas.addEventListener("click", (event) => {
    const node = findNodeAt(event);
    if (node) playFlock(node);
  });
  canvas.addEventListener("pointermove", (event) => {
    hoveredUri = findNodeAt(event)?.uri;
    canvas.style.cursor = hoveredUri ? "pointer" : "";
    if (isStatic) drawFrame();
  });
  canvas.addEventListener("pointerleave", () => (hoveredUri = undefined));

  const resizeObserver = new ResizeObserver(() => {
    const { clientWidth: width, clientHeight: height } = viewport;
    if (!width || !height) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    context?.scale(devicePixelRatio, devicePixelRatio);
    animation.setSize(width, height);
    drawFrame();
    pollSwarm();
  });
  resizeObserver.observe(viewport);
  const intervalId = setInterval(pollSwarm, POLL_INTERVAL_MS);
  abortSignal.addEventListener("abort", () => {
    clearInterval(intervalId);
    resizeObserver.disconnect();
  });
  watchRoom(abortSignal, () => room.connectionCount, pollSwarm);
  if (!isStatic) requestAnimationFrame(handleAnimationFrame);
  const listButton = createButton("list", "Flocks", () => openFlockDialog(nodes, playFlock));
  return createScreen(createHeading("Swarm", hint, listButton), viewport);
}

/**
 * Lists the flocks, as an alternative to the canvas for keyboards and screen readers.
 * @param {SwarmParticle[]} nodes @param {(node: SwarmParticle) => unknown} onSelect
 */
function openFlockDialog(nodes, onSelect) {
  const flocks = groupByFlock(nodes).sort((a, b) => b.length - a.length);
  const rows = flocks.map((flock) => {
    const root = flock.find((node) => node.uri === node.flock) ?? flock[0];
    const subtitle = joinWithDots(formatCount(flock.length, "song"), ...new Set(flock.map((node) => node.artist)));
    const content = [h("i", { class: "dot large", "--hue": root.hue }), createLabels(root.title, subtitle)];
    const onClick = closeDialogThen(() => onSelect(root));
    return h("li", { class: "row" }, createAsyncButton({ class: "item" }, onClick, ...content));
  });
  openDialog("Flocks in sight", rows.length ? h("ul", {}, ...rows) : createHint("None yet."));
}
