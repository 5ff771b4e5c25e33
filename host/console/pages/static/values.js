// Lays out any JSON value for reading. What is too long is folded in the middle, under a mark that says how much,
// so its end is always in sight and the work of drawing it is bounded.

import { h, hasHidden } from "./dom.js";
import { Digits } from "./json.js";
import { count } from "./words.js";

// Room is counted in characters.
const pageRoom = 80_000;
const textRoom = 8000;
const leastRoom = 200;
const rowRoom = 100;
const deepestIndent = 6;

/**
 * Draws the start and the end of a range, around a button that unfolds more of it.
 * @param {{from: number, to: number, room: number, step: number, unit: string}} range
 * @param {(from: number, to: number) => Node[]} draw
 * @returns {Node[]}
 */
export function folded(range, draw) {
  const { from, to, room, step, unit } = range;
  if (to - from <= room) return draw(from, to);
  const tail = Math.ceil(room / 3);
  const [start, end] = [from + room - tail, to - tail];
  const unfold = () => {
    const more = folded({ ...range, from: start, to: end, room: step }, draw);
    const next = more.find((node) => node instanceof HTMLButtonElement);
    button.replaceWith(...more);
    next?.focus({ preventScroll: true });
  };
  const button = h("button", { type: "button", class: "fold", onclick: unfold },
    `${count(end - start, unit)} folded here. Show ${end - start > step ? "more" : "all"}`);
  return [...draw(from, start), button, ...draw(end, to)];
}

/** @param {string} string @param {number} room */
export function text(string, room = textRoom) {
  /** Keeps a surrogate pair whole. @param {number} at */
  const cut = (at) => ((string.codePointAt(at - 1) ?? 0) > 0xffff ? at + 1 : at);
  room = Math.min(Math.max(room, leastRoom), textRoom);
  return folded({ from: 0, to: string.length, room, step: pageRoom / 2, unit: "character" },
    (from, to) => [h("span", "", string.slice(cut(from), cut(to)))]);
}

/** @param {unknown} v @returns {v is Record<string, unknown>} */
const nests = (v) => typeof v === "object" && v !== null && !(v instanceof Digits);

/** @param {unknown} v @param {number} room @param {number} depth @returns {HTMLElement} */
export function value(v, room = pageRoom, depth = 0) {
  if (typeof v === "string") return h("div", v.includes("\n") || v.length > 160 ? "value prose" : "value string", text(v, room));
  if (!nests(v)) return h("div", "value literal", text(String(v), room));
  const keys = Array.isArray(v) ? undefined : Object.keys(v);
  const { length } = keys ?? /** @type {{length: number}} */ (v);
  if (!length) return h("div", "value literal", keys ? "{ }" : "[ ]");
  const rows = Math.max(1, Math.floor(room / rowRoom / (keys ? 1 : 8)));
  /** @param {number} from @param {number} to */
  const draw = (from, to) => Array.from({ length: to - from }, (_, i) => {
    const key = keys?.[from + i] ?? String(from + i);
    const share = (from && to < length ? pageRoom : room) / Math.min(length, Math.max(rows, to - from));
    return h("div", nests(v[key]) ? "member nest" : "member",
      h("div", keys ? "key" : "key index", key ? text(key, share) : '""'), value(v[key], share, depth + 1));
  });
  return h("div", depth > deepestIndent ? "members deep" : "members",
    folded({ from: 0, to: length, room: rows, step: 500, unit: keys ? "field" : "item" }, draw));
}

/** Looks in the folded parts too. @param {unknown} v @returns {boolean} */
export function hidesCharacters(v) {
  if (Array.isArray(v)) return v.some(hidesCharacters);
  return nests(v) ? Object.keys(v).some((key) => hasHidden(key) || hidesCharacters(v[key])) : typeof v === "string" && hasHidden(v);
}

/** Colours the lines of a difference, and leaves out none. @param {string} difference */
export function diff(difference) {
  const lines = difference.replace(/\n$/, "").split("\n");
  /** @param {string} line */
  const kind = (line) => (/^(@@|--- |\+\+\+ )/.test(line) ? "hunk" : { "+": "added", "-": "removed" }[line[0]] ?? "");
  return h("div", "diff", folded({ from: 0, to: lines.length, room: 400, step: 400, unit: "line" },
    (from, to) => lines.slice(from, to).map((line) => h("div", kind(line), text(line || " ", (2 * pageRoom) / (to - from))))));
}
