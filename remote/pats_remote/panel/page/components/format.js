/** @param {number} seconds */
export const formatTime = (seconds) => `${Math.floor(seconds / 60)}:${`${Math.floor(seconds % 60)}`.padStart(2, "0")}`;

/** @param {number} count @param {string} noun */
export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
export const capitalizeText = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} text */
export const formatSentence = (text) => capitalizeText(text) + (/[.!?]$/.test(text) ? "" : ".");

/** @param {unknown[]} parts falsy values are omitted */
export const joinWithDots = (...parts) => parts.filter(Boolean).join(" · ");
