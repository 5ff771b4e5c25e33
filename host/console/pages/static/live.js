// Keeps the list of requests that are not over in step with the gateway, and tells pages when it may have changed.

import { Refusal, get, send } from "./api.js";

/** Oldest first. @type {ReviewRequest[]} */
export let open = [];

export const waiting = () => open.filter((r) => r.state === "pending");

const changes = new EventTarget();

/**
 * A listener that fails leaves its part of the page as it was, until the next change.
 * @param {() => unknown} listener @param {AbortSignal} [signal]
 */
export function onChange(listener, signal) {
  changes.addEventListener("change", () => Promise.resolve(listener()).catch(console.warn), { signal });
}

export async function refresh() {
  open = (await get("requests", { state: "pending,approved,executing,unknown_outcome", limit: 10000 })).requests.reverse();
  changes.dispatchEvent(new Event("change"));
}

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Returns when the session is over. @param {(connected: boolean) => void} report */
export async function follow(report) {
  for (;;) {
    let stream;
    try {
      stream = (await send("GET", "events")).body?.getReader();
      // Each event says only "read again", so a burst of them is read as one.
      while (stream && !(await stream.read()).done) {
        await refresh();
        report(true);
        await pause(200);
      }
    } catch (error) {
      if (error instanceof Refusal && error.status === 401) return;
      stream?.cancel().catch(() => {}); // it rejects if it is what failed
      report(false);
    }
    await pause(1500);
  }
}
