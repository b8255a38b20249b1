// Draws the swarm on a canvas, in the style of figure 1 of the PATS paper.

import { h } from "./dom.js";

const SPRITE_SIZE_PX = 96;
const HUE_STEP_DEGREES = 6;
const MAX_LABEL_LENGTH = 26;

/** @type {Map<number, HTMLCanvasElement>} */
const spriteCache = new Map();

/**
 * Returns a shaded sphere, cached by quantized hue.
 * @param {number} exactHue
 */
function getSprite(exactHue) {
  const hue = Math.round(exactHue / HUE_STEP_DEGREES) * HUE_STEP_DEGREES;
  const canvas = spriteCache.get(hue) ?? h("canvas", { width: SPRITE_SIZE_PX, height: SPRITE_SIZE_PX });
  const context = spriteCache.has(hue) ? null : canvas.getContext("2d");
  if (context) {
    context.scale(SPRITE_SIZE_PX, SPRITE_SIZE_PX);
    const gradient = context.createRadialGradient(0.35, 0.3, 0.02, 0.45, 0.42, 0.62);
    gradient.addColorStop(0, `hsl(${hue} 100% 94%)`);
    gradient.addColorStop(0.28, `hsl(${hue} 78% 68%)`);
    gradient.addColorStop(1, `hsl(${hue - 14} 62% 30%)`);
    context.fillStyle = gradient;
    context.arc(0.5, 0.5, 0.49, 0, 2 * Math.PI);
    context.fill();
    spriteCache.set(hue, canvas);
  }
  return canvas;
}

/**
 * @param {CanvasRenderingContext2D} context @param {import("./swarm-animation.js").SwarmAnimation} animation
 * @param {string | undefined} playingUri @param {string | undefined} hoveredUri
 */
export function drawSwarm(context, animation, playingUri, hoveredUri) {
  const { baseRadius, particles } = animation;
  context.clearRect(0, 0, animation.width, animation.height);
  context.lineCap = context.lineJoin = "round";
  for (const { flock, x, y, radius } of animation.getFlockBounds()) {
    const gradient = context.createRadialGradient(x, y, 0, x, y, 1.2 * radius);
    const opacity = flock.some((particle) => particle.node.uri === playingUri) ? 0.34 : 0.15;
    gradient.addColorStop(0, `hsl(${flock[0].node.hue} 70% 55% / ${opacity * flock[0].scale})`);
    gradient.addColorStop(1, `hsl(${flock[0].node.hue} 70% 55% / 0)`);
    context.fillStyle = gradient;
    context.fillRect(x - 1.2 * radius, y - 1.2 * radius, 2.4 * radius, 2.4 * radius);
  }
  for (const particle of particles.values()) {
    const leader = animation.getLeader(particle);
    if (!leader) continue;
    context.strokeStyle = `hsl(${particle.node.hue} 55% 68% / ${0.5 * particle.scale})`;
    context.lineWidth = 0.5 + 0.7 * baseRadius * particle.node.similarity ** 2;
    context.beginPath();
    context.moveTo(particle.x, particle.y);
    context.lineTo(leader.x, leader.y);
    context.stroke();
  }
  for (const particle of particles.values()) {
    const radius = animation.getRadius(particle);
    context.drawImage(getSprite(particle.node.hue), particle.x - radius, particle.y - radius, 2 * radius, 2 * radius);
  }
  for (const uri of new Set([playingUri, hoveredUri])) {
    const particle = particles.get(uri ?? "");
    if (particle) drawLabel(context, particle, animation.getRadius(particle) + 4, animation.width);
  }
}

/**
 * @param {CanvasRenderingContext2D} context @param {import("./swarm-animation.js").Particle} particle
 * @param {number} radius @param {number} canvasWidth
 */
function drawLabel(context, { x, y, node: { title } }, radius, canvasWidth) {
  context.strokeStyle = context.fillStyle = "#f6eddc";
  context.lineWidth = 2;
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.stroke();
  context.font = "600 14px Bricolage, sans-serif";
  const codePoints = [...title];
  const text = codePoints.length > MAX_LABEL_LENGTH ? `${codePoints.slice(0, MAX_LABEL_LENGTH).join("")}…` : title;
  const textWidth = context.measureText(text).width;
  const left = Math.min(Math.max(x - textWidth / 2, 12), canvasWidth - textWidth - 12);
  const centerY = y + (y < radius + 32 ? 1 : -1) * (radius + 16);
  context.lineWidth = 22;
  context.beginPath();
  context.moveTo(left + 2, centerY);
  context.lineTo(left + textWidth - 2, centerY);
  context.stroke();
  context.fillStyle = "#141110";
  context.fillText(text, left, centerY + 5);
}
