// Asks the server that the page came from, and keeps the page's state in its address.

/** @typedef {Record<string, string | null>} Changes a null takes the field out */

export const address = {
  read: () => new URLSearchParams(location.hash.slice(1)),
  /** @param {Changes} changes */
  with(changes) {
    const fields = address.read();
    for (const [name, value] of Object.entries(changes)) {
      if (value === null) fields.delete(name);
      else fields.set(name, value);
    }
    return `#${fields}`;
  },
  /**
   * Without a new entry in the browser's history.
   * @param {Changes} changes
   */
  set: (changes) => history.replaceState(null, "", address.with(changes)),
  /**
   * Those of these fields that it has.
   * @param {string[]} names
   */
  pick: (names) => Object.fromEntries([...address.read()].filter(([name]) => names.includes(name))),
};

/** @param {string} token it is kept for this tab alone */
export const keepToken = (token) => sessionStorage.setItem("waitline-token", token.trim());

// The token comes after "#", which no browser sends or logs. Users add it to any address, and paste it as it is.
export function takeToken() {
  const [field, given] = /[#&]token=([^&]*)/.exec(location.hash) ?? [];
  if (!field) return;
  keepToken(new URLSearchParams(`token=${given.replaceAll("+", "%2B")}`).get("token") ?? "");
  history.replaceState(null, "", `#${location.hash.replace(field, "").replace(/^[#&]/, "")}`);
}

/** The server has answered, and this is why it will not say more. */
export class Refusal extends Error {}
export class TokenRefusal extends Refusal {}
export class Silence extends Error {}

/**
 * @param {string[]} route
 * @param {Record<string, string>} query
 * @returns {Promise<Response | null>} null if there is no such job
 */
export async function request(route, query = {}) {
  const token = sessionStorage.getItem("waitline-token");
  const wrongToken = "This Waitline refuses the token that it was given.";
  if (token && !/^[!-~]+$/.test(token)) throw new TokenRefusal(wrongToken);
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const path = `api/v1/${route.map(encodeURIComponent).join("/")}?${new URLSearchParams(query)}`.replace(/\?$/, "");
  const response = await fetch(path, { headers, signal: AbortSignal.timeout(30_000) }).catch(() => {
    throw new Silence();
  });
  if (response.status === 401) throw new TokenRefusal(token ? wrongToken : "This Waitline needs its token.");
  if (!response.ok && response.status !== 404) throw new Refusal(`Waitline says: ${(await response.json()).error}.`);
  return response.ok ? response : null;
}

/**
 * @param {string[]} route
 * @param {Record<string, string>} [query]
 * @returns {Promise<any>} null if there is no such job
 */
export const ask = async (route, query) => (await request(route, query))?.json() ?? null;
