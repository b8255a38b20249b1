// A route is the URL fragment `#screenId?query`, so browser history works.

/** @param {string} screenId @param {Record<string, string | undefined>} [query] empty values are omitted */
export function buildHref(screenId, query = {}) {
  const parameters = /** @type {string[][]} */ (Object.entries(query).filter(([, value]) => value));
  return `#${screenId}${parameters.length ? `?${new URLSearchParams(parameters)}` : ""}`;
}

/** @param {string} screenId @param {Record<string, string | undefined>} [query] */
export function navigateTo(screenId, query) {
  location.hash = buildHref(screenId, query);
}

export function parseRoute() {
  const [screenId, query] = location.hash.slice(1).split("?");
  return { screenId, query: Object.fromEntries(new URLSearchParams(query)) };
}

export const reloadScreen = () => dispatchEvent(new Event("hashchange"));
