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

/** Remembers large values, so that one deep inside is not measured at each level. @type {WeakMap<object, number>} */
const sizes = new WeakMap();

/** The room that v needs to be drawn whole, with its own row. @param {unknown} v @returns {number} */
function size(v) {
  if (!nests(v)) return rowRoom + (v instanceof Digits ? v.text : typeof v === "string" ? v : "").length;
  const total = sizes.get(v) ?? (Array.isArray(v) ? v.reduce((sum, item) => sum + size(item), rowRoom)
    : Object.keys(v).reduce((sum, key) => sum + key.length + size(v[key]), rowRoom));
  if (total > textRoom) sizes.set(v, total);
  return total;
}

/** The most room that each may have, so that small values stay whole beside large ones. @param {number[]} needs @param {number} room */
function fairShare(needs, room) {
  for (const [i, need] of needs.sort((a, b) => a - b).entries()) {
    if (need > room / (needs.length - i)) return room / (needs.length - i);
    room -= need;
  }
  return Infinity;
}

/** @param {unknown} v @param {number} room @param {number} depth @returns {HTMLElement} */
export function value(v, room = pageRoom, depth = 0) {
  if (typeof v === "string") return h("div", v.includes("\n") || v.length > 160 ? "value prose" : "value string", text(v, room));
  if (!nests(v)) return h("div", "value literal", text(String(v), room));
  const keys = Array.isArray(v) ? undefined : Object.keys(v);
  const { length } = keys ?? /** @type {{length: number}} */ (v);
  if (!length) return h("div", "value literal", keys ? "{ }" : "[ ]");
  const rows = size(v) <= room ? length : Math.min(length, Math.max(1, Math.floor(room / rowRoom / (keys ? 2 : 16))));
  /** @param {number} from @param {number} to */
  function draw(from, to) {
    const names = Array.from({ length: to - from }, (_, i) => keys?.[from + i] ?? String(from + i));
    const unfolded = from > 0 && to < length;
    const record = /** @type {Record<string, unknown>} */ (v);
    const share = fairShare(names.map((name) => (keys ? name.length : 0) + size(record[name])), unfolded ? pageRoom : (room * names.length) / rows);
    return names.map((name) => h("div", nests(record[name]) ? "member nest" : "member",
      h("div", keys ? "key" : "key index", name ? text(name, share) : '""'), value(record[name], share - rowRoom, depth + 1)));
  }
  return h("div", depth > deepestIndent ? "members deep" : "members",
    folded({ from: 0, to: length, room: rows, step: 400, unit: keys ? "field" : "item" }, draw));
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
