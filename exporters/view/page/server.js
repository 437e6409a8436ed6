// Asks the server that the page came from, and keeps the page's state in its address.

export const address = {
  read: () => new URLSearchParams(location.hash.slice(1)),
  /**
   * Without a new entry in the browser's history.
   * @param {string} name
   * @param {string | null} value
   */
  set(name, value) {
    const fields = address.read();
    if (value === null) fields.delete(name);
    else fields.set(name, value);
    history.replaceState(null, "", `#${fields}`);
  },
};

// The token comes after "#", which no browser sends or logs. It is then kept for this tab alone.
function accessToken() {
  const given = address.read().get("token");
  if (given !== null) {
    sessionStorage.setItem("waitline-token", given);
    address.set("token", null);
  }
  return sessionStorage.getItem("waitline-token");
}

/** The server has answered, and this is why it will not say more. */
export class Refusal extends Error {}

/**
 * @param {...string} route
 * @returns {Promise<any>} null if there is no such job
 */
export async function ask(...route) {
  const token = accessToken();
  const wrongToken =
    "This Waitline refuses the token that it was given. Put the right one in the address, as #token=...";
  if (token && !/^[!-~]+$/.test(token)) throw new Refusal(wrongToken);
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const path = `api/v1/${route.map(encodeURIComponent).join("/")}`;
  const response = await fetch(path, { headers, signal: AbortSignal.timeout(30_000) });
  if (response.status === 401) {
    throw new Refusal(token ? wrongToken : "This Waitline needs its token. Add #token=... to the address.");
  }
  const answer = await response.json();
  if (!response.ok && response.status !== 404) throw new Refusal(`Waitline says: ${answer.error}.`);
  return response.ok ? answer : null;
}
