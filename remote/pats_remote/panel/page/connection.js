// The WebSocket connection to the panel server, and the room state received over it.

const HEARTBEAT_TIMEOUT_MS = 5000; // the server sends a heartbeat every 2 s
const RETRY_DELAY_MS = 1000;
const REVOKED_CLOSE_CODE = 4001;

export const room = {
  /** `disconnected`: the panel server is unreachable. `offline`: it is reachable, and the daemon is not. */
  status: /** @type {"connecting" | "online" | "disconnected" | "offline" | "unpaired"} */ ("connecting"),
  /** Incremented on each transition to `online`, which invalidates query results. */
  connectionCount: 0,
  name: "",
  browserId: "",
  state: /** @type {State | null} */ (null),
  info: { version: "" },
  queue: /** @type {Song[]} */ ([]),
  contexts: /** @type {Context[]} */ ([]),
  event: /** @type {RoomEvent | null} */ (null),
  /** Version counters for data that screens query themselves. */
  feedbackVersion: 0,
  remotesVersion: 0,
};

export class CommandError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @type {Set<() => void>} */
const watchers = new Set();
/** @type {Map<number, {resolve: (result: any) => void, reject: (error: CommandError) => void}>} */
const pendingRequests = new Map();
/** @type {WebSocket | null} */
let socket = null;
let lastRequestId = 0;
let heartbeat = { serverTimeS: 0, receivedAtMs: 0 };
let timeoutId = 0;

/**
 * Calls `render` now, and whenever the JSON encoding of `selectValue()` changes, until `abortSignal` is aborted.
 * @template T
 * @param {AbortSignal | null} abortSignal @param {() => T} selectValue @param {(value: T) => unknown} render
 */
export function watchRoom(abortSignal, selectValue, render) {
  let previousJson = "";
  const renderIfChanged = () => {
    const value = selectValue();
    const json = JSON.stringify([value]);
    if (json === previousJson) return;
    previousJson = json;
    render(value);
  };
  if (abortSignal?.aborted) return;
  watchers.add(renderIfChanged);
  abortSignal?.addEventListener("abort", () => watchers.delete(renderIfChanged));
  renderIfChanged();
}

/** Returns Unix time in seconds on the server's clock, which may differ from the client's. */
export const getServerTime = () => heartbeat.serverTimeS + (Date.now() - heartbeat.receivedAtMs) / 1000;

/**
 * Sends a command. Rejects immediately unless `room.status` is `online`: commands are never queued.
 * @template {keyof Results} V
 * @param {V} verb @param {Arguments} [args] @returns {Promise<Results[V]>}
 */
export function sendRequest(verb, args = {}) {
  return new Promise((resolve, reject) => {
    if (room.status !== "online" || !socket) throw new CommandError("disconnected", "not sent: there is no connection");
    pendingRequests.set(++lastRequestId, { resolve, reject });
    socket.send(JSON.stringify({ id: lastRequestId, verb, beat: heartbeat.serverTimeS, arguments: args }));
  });
}

/** Resolves to true if the server is reachable and this browser is paired. */
export async function openConnection() {
  clearTimeout(timeoutId);
  const controller = new AbortController();
  timeoutId = setTimeout(() => controller.abort(), 3 * HEARTBEAT_TIMEOUT_MS);
  try {
    const { paired } = await (await fetch("session", { signal: controller.signal })).json();
    if (!paired) return closeConnection("unpaired");
  } catch {
    return closeConnection("disconnected");
  }
  socket = new WebSocket(new URL("socket", location.href).href.replace(/^http/, "ws"));
  socket.onmessage = (message) => handleMessage(JSON.parse(message.data));
  socket.onclose = (event) => closeConnection(event.code === REVOKED_CLOSE_CODE ? "unpaired" : "disconnected");
  resetHeartbeatTimeout();
  return true;
}

function resetHeartbeatTimeout() {
  clearTimeout(timeoutId);
  timeoutId = setTimeout(() => closeConnection("disconnected"), HEARTBEAT_TIMEOUT_MS);
}

/** @param {"disconnected" | "unpaired"} status */
function closeConnection(status) {
  if (socket) {
    socket.onmessage = socket.onclose = null;
    socket.close();
    socket = null;
  }
  for (const { reject } of pendingRequests.values())
    reject(new CommandError("disconnected", "the connection was lost"));
  pendingRequests.clear();
  clearTimeout(timeoutId);
  if (status === "disconnected") timeoutId = setTimeout(openConnection, RETRY_DELAY_MS);
  if (status === "unpaired") room.state = null;
  room.status = status;
  notifyWatchers();
}

/** @param {{topic: string, payload: any}} message */
function handleMessage({ topic, payload }) {
  if (topic === "reply") {
    const { id, ok, result, error } = payload;
    const request = pendingRequests.get(id);
    pendingRequests.delete(id);
    return ok ? request?.resolve(result) : request?.reject(new CommandError(error.code, error.message));
  }
  if (topic === "beat") return recordHeartbeat(payload);
  if (topic === "welcome") {
    Object.assign(room, { name: payload.room, browserId: payload.browser });
    recordHeartbeat(payload.beat);
  } else if (topic === "availability") {
    if (payload === "online" && room.status !== "online") room.connectionCount++;
    room.status = payload === "online" ? "online" : "offline";
  } else if (topic === "info" && room.info.version && room.info.version !== payload.version) {
    location.reload(); // a kiosk has no other way to load the upgraded page
  } else if (topic === "remotes") {
    room.remotesVersion++;
  } else {
    Object.assign(room, { [topic]: payload });
    if (topic === "event" && payload.event_type !== "started") room.feedbackVersion++;
  }
  notifyWatchers();
}

/** @param {number} serverTimeS */
function recordHeartbeat(serverTimeS) {
  heartbeat = { serverTimeS, receivedAtMs: Date.now() };
  resetHeartbeatTimeout();
}

function notifyWatchers() {
  for (const renderIfChanged of watchers) renderIfChanged();
}

// Timers are suspended while a phone sleeps, so a dead socket can appear open on resume.
document.addEventListener("visibilitychange", () => {
  if (socket && Date.now() - heartbeat.receivedAtMs > HEARTBEAT_TIMEOUT_MS) closeConnection("disconnected");
});
