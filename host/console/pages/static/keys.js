// Keys move about the console. None of them decides anything.

import { byId } from "./dom.js";

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/** @param {number} by */
function step(by) {
  const rows = all("main .opens");
  rows[Math.max(0, rows.findIndex((row) => row === document.activeElement) + by)]?.focus();
}

export function listenToKeys() {
  const help = /** @type {HTMLDialogElement} */ (byId("help"));
  /** @type {Record<string, () => void>} */
  const keys = { j: () => step(1), k: () => step(-1), "/": () => all("main input, main textarea")[0]?.focus(), "?": () => help.showModal() };
  all("nav a").forEach((link, i) => (keys[i + 1] = () => link.click()));
  byId("keys").onclick = keys["?"];
  byId("skip").onclick = () => byId("page").focus();
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || help.open) return;
    if (event.target instanceof HTMLElement && event.target.matches("input, textarea, select")) {
      if (event.key === "Escape") event.target.blur();
    } else if (keys[event.key]) {
      event.preventDefault();
      keys[event.key]();
    }
  });
}
