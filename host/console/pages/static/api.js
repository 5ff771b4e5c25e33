// The REST API, under this browser's session.

import { parse } from "./json.js";

// A cookie goes to every port of a host, so the session also needs this key, which only this origin can read.
const keyName = "tollgate-session";

/** An answer of the gateway other than success. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} method @param {string} path @param {object} [body] */
export async function send(method, path, body) {
  const response = await fetch(`api/v1/${path}`, {
    method,
    headers: { "Tollgate-Session": localStorage.getItem(keyName) ?? "", ...(body && { "Content-Type": "application/json" }) },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The gateway is not answering. Check that it is still running.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => undefined);
  throw new Refusal(response.status, answer?.error?.message ?? `The gateway answered with status ${response.status}.`);
}

/** Leaves out each parameter that is empty. @param {string} path @param {Record<string, unknown>} parameters */
export async function get(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, v]) => v).map(([name, v]) => [name, String(v)]));
  return parse(await (await send("GET", query.size ? `${path}?${query}` : path)).text());
}

/** @param {string} path @param {object} body */
export const post = async (path, body) => parse(await (await send("POST", path, body)).text());

export const session = {
  /** @type {Reviewer} */
  reviewer: { name: "", roles: [] },
  /** How far the gateway's clock is ahead of this one. */
  skew: 0,
};

export const now = () => Date.now() + session.skew;

/** Spends a link's secret if there is one, and reports whether there is a session. @param {string | null} secret */
export async function signIn(secret) {
  if (secret) localStorage.setItem(keyName, (await post("session", { secret })).key);
  if (!localStorage.getItem(keyName)) return false;
  const me = await get("me");
  Object.assign(session, { reviewer: me.reviewer, skew: Date.parse(me.time) - Date.now() });
  return true;
}

export async function signOut() {
  await send("DELETE", "session");
  localStorage.removeItem(keyName);
}
