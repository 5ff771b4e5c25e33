// The parts that pages are made of.

import { now } from "./api.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { count, duration, moment, sentence, span } from "./words.js";

/** @param {Child} title @param {Child} about @param {Child} [beside] */
export const heading = (title, about, beside) => h("div", "heading", h("div", "", h("h1", "", title), h("p", "", about)), beside);

/** @param {Child} title @param {Child} beside @param {Child[]} body */
export const card = (title, beside, ...body) => h("section", "card", h("header", "", h("h2", "", title), beside), body);

/** @param {string} picture @param {string} title @param {Child[]} text */
export const empty = (picture, title, ...text) => h("div", "empty", icon(picture), h("h2", "", title), h("p", "", text));

/** @param {string} tone @param {string} title @param {Child[]} text */
export const notice = (tone, title, ...text) =>
  h("div", `notice ${tone}`, icon(tone === "bad" || tone === "wait" ? "warning" : tone), h("p", "", h("b", "", title), " ", text));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const failure = (error) => h("div", { role: "alert" }, notice("bad", "That did not work:", messageOf(error)));

export const loading = () => h("div", { class: "loading", role: "status", "aria-label": "Loading" });

/** A part that fills itself later, so that it holds up nothing else. @param {Promise<Child>} content */
export function later(content) {
  const place = h("div", "stack", loading());
  content.catch(failure).then((child) => fill(place, child));
  return place;
}

/**
 * Returns a function that fills place with what draw gives. An answer that a later one has overtaken is dropped.
 * @param {HTMLElement} place @param {() => Promise<Child>} draw
 */
export function redraws(place, draw) {
  let latest = 0;
  return async () => {
    const mine = ++latest;
    const child = await draw().catch(failure);
    if (mine === latest) fill(place, child);
  };
}

/**
 * A button that works once at a time, and puts its failure in errors.
 * @param {Child} label @param {string} style @param {HTMLElement} errors @param {() => Promise<unknown>} work
 */
export function action(label, style, errors, work) {
  let busy = false;
  return h("button", { type: "button", class: style, async onclick() {
    if (busy) return;
    busy = true;
    fill(errors);
    await work().catch((error) => fill(errors, failure(error)));
    busy = false;
  } }, label);
}

const armingTime = 600;

/**
 * A button that has just appeared takes no click, which was surely meant for what was there before.
 * @param {HTMLButtonElement} button @param {Promise<unknown>} [shown] settles when all that it decides on is there
 */
export function armed(button, shown) {
  button.disabled = true;
  Promise.allSettled([shown]).then(() => setTimeout(() => (button.disabled = false), armingTime));
  return button;
}

/** @param {string} tone @param {Child[]} text */
export const badge = (tone, ...text) => h("span", `badge ${tone}`, text);

const tones = {
  good: ["allow", "approved", "executed", "running"],
  wait: ["review", "pending", "executing", "unknown_outcome", "changed"],
  bad: ["deny", "rejected", "revoked", "failed", "not_running"],
};

/** @param {string} word a verdict or state */
export const toneOf = (word) => Object.entries(tones).find(([, words]) => words.includes(word))?.[0] ?? "plain";

/** @param {string} word */
export const status = (word) => badge(toneOf(word), icon(toneOf(word)), sentence(word));

/** @param {any} given what a policy put at /risk */
export function risk(given) {
  const label = given?.constructor === Object ? [given.tier, given.score].filter((part) => part !== undefined).join(" ") : String(given ?? "");
  return label && badge(/high|critical/i.test(label) ? "bad" : /medium/i.test(label) ? "wait" : "plain", `Risk ${label}`);
}

/** @param {Terms} t */
export const terms = (t) => [
  count(t.approvers || 1, "approver"), ...(t.roles ?? [t.role]).filter(Boolean).map((role) => `Role ${role}`),
  t.passkey && "Passkey", t.needs_reason && "Reason required", t.self && "Self-approval allowed",
  t.ttl && `Use within ${duration(t.ttl)}`, t.grant && "Grant permitted",
].map((term) => term && badge("plain", term));

/** @param {Target} t */
export const target = (t) => t.tool && h("code", "", t.server && h("span", "soft", t.server, " / "), h("b", "", t.tool));

/** @param {string} id @param {Child[]} label */
export const opens = (id, ...label) => h("a", { class: "opens", href: `#/requests/${encodeURIComponent(id)}` }, label);

/** @param {string} time */
export const when = (time) => h("time", { datetime: time, title: time }, moment(time));

/** @param {HTMLTimeElement} clock */
function tick(clock) {
  const ahead = Date.parse(clock.dateTime) - now();
  clock.textContent = clock.className === "countdown" ? `${span(ahead)} left` : `${span(-ahead)} ago`;
  return clock;
}

/** @param {string} time */
export const countdown = (time) => tick(h("time", { class: "countdown", datetime: time, title: moment(time) }));

/** @param {string} time */
export const age = (time) => tick(h("time", { class: "age", datetime: time, title: moment(time) }));

setInterval(() => document.querySelectorAll("time").forEach((time) => time.className && tick(time)), 1000);

/** @param {Record<string, Child>} named */
export const facts = (named) =>
  h("dl", "facts", Object.entries(named).map(([name, fact]) => fact && [h("dt", "", name), h("dd", "", fact)]));

/** On a phone a row becomes a card, with its first cell as the title. @param {string[]} columns @param {Child[]} cells */
export const row = (columns, cells) => h("tr", "", cells.map((cell, i) => h("td", { "data-label": i > 0 && columns[i] }, cell)));

/** @param {string[]} columns @param {Child[][]} rows */
export const table = (columns, rows) => h("table", "",
  h("thead", "", h("tr", "", columns.map((name) => h("th", { scope: "col" }, name)))),
  h("tbody", "", rows.map((cells) => row(columns, cells))));

const pageSize = 50;

/**
 * A table that reads on when asked.
 * @template T @param {string[]} columns @param {(limit: number, last?: T) => Promise<T[]>} read
 * @param {(item: T) => Child[]} cells @param {Child} nothing
 */
export async function paged(columns, read, cells, nothing) {
  let items = await read(pageSize);
  if (!items.length) return nothing;
  const all = table(columns, items.map(cells));
  const errors = h("div", "stack");
  const more = h("div", { class: "pad stack", hidden: items.length < pageSize }, errors, action("Show older", "", errors, async () => {
    items = await read(pageSize, items.at(-1));
    all.tBodies[0].append(...items.map((item) => row(columns, cells(item))));
    more.hidden = items.length < pageSize;
  }));
  return [all, more];
}

/** @param {string} label @param {Record<string, string>} options by value */
export const choice = (label, options) =>
  h("select", { "aria-label": label }, Object.entries(options).map(([value, name]) => h("option", { value }, name)));

/** @param {string} label @param {string[]} words */
export const filter = (label, words) => choice(label, { "": `Any ${label.toLowerCase()}`, ...Object.fromEntries(words.map((w) => [w, sentence(w)])) });
