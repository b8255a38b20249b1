// Command wrappers for screens. A failed command shows a toast and resolves to null.

import { formatSentence } from "./components/format.js";
import { showToast } from "./components/toast.js";
import { CommandError, room, sendRequest, watchRoom } from "./connection.js";

/** @param {unknown} error @returns {null} */
export function showError(error) {
  if (!(error instanceof CommandError)) throw error;
  showToast(formatSentence(error.message), { kind: "error" });
  return null;
}

/** @type {<V extends keyof Results>(verb: V, args?: Arguments) => Promise<Results[V] | null>} */
export const runCommand = (verb, args) => sendRequest(verb, args).catch(showError);

/**
 * Runs a command that has no visible effect, and shows the `text` of its result. Resolves to true on success.
 * @param {keyof Results} verb @param {Arguments} [args]
 */
export async function runWithToast(verb, args) {
  const result = await runCommand(verb, args);
  if (result && "text" in result) showToast(result.text);
  return result !== null;
}

/**
 * Like `runCommand`, but does not show connection errors, which the banner already reports.
 * @type {typeof runCommand}
 */
export const runQuery = (verb, args) =>
  sendRequest(verb, args).catch((error) => (error.code === "disconnected" ? null : showError(error)));

/**
 * Wraps `task` so that runs never overlap: all calls made during a run are merged into one further run.
 * @param {() => Promise<unknown>} task
 */
export function coalesceCalls(task) {
  let isRunning = false;
  let isPending = false;
  return async () => {
    isPending = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isPending) {
        isPending = false;
        await task();
      }
    } finally {
      isRunning = false;
    }
  };
}

/**
 * Runs a query now, after each reconnection and when `getDependencies()` changes. Renders each distinct result.
 * @template {keyof Results} V
 * @param {AbortSignal} abortSignal @param {V} verb @param {Arguments} args
 * @param {(result: Results[V]) => unknown} render @param {() => unknown} [getDependencies]
 * @returns {() => Promise<void>} a function that repeats the query
 */
export function watchQuery(abortSignal, verb, args, render, getDependencies = () => null) {
  let previousJson = "";
  const refreshResult = coalesceCalls(async () => {
    const result = await runQuery(verb, args);
    const json = JSON.stringify(result);
    if (!result || abortSignal.aborted || json === previousJson) return;
    previousJson = json;
    render(result);
  });
  watchRoom(abortSignal, () => [room.connectionCount, getDependencies()], refreshResult);
  return refreshResult;
}
