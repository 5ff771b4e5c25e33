// The analyst's notes on a request. They are advice, and a model's are untrusted text.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { badge, card } from "./parts.js";
import { text } from "./values.js";

/** @param {string} title @param {string[]} notes */
const section = (title, notes) => notes.length > 0 && h("li", "stack tight", h("b", "", title), notes.map((note) => h("p", "soft", text(note))));

/** @param {ReviewRequest} r */
export function analysis({ analysis: a, analysis_awaited: awaited }) {
  if (!a) return "";
  const source = a.source === "model" ? badge("wait", icon("warning"), `Untrusted: from the model ${a.model}`) : badge("plain", "Rule-based, no model");
  return card("Analyst's notes", h("div", "row", badge("plain", "Advisory"), source), h("ul", "list dense",
    h("li", "stack tight", h("p", "", text(a.summary)),
      a.error && h("p", "soft", `The model ${a.model} failed: ${a.error}.`), awaited && h("p", "soft", "A model is writing its own notes.")),
    section("Possibly", a.hypotheses), section("Worth asking", a.questions), section("Not known", a.uncertainty)));
}
