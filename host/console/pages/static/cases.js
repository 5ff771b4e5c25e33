// The config's own test cases, each with what it expects and whether its last run matched.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { parse } from "./json.js";
import { action, badge, card, risk, status } from "./parts.js";
import { text } from "./values.js";
import { count, duration, sentence } from "./words.js";

/** @param {{key: string, want: string}} expectation */
function expected({ key, want }) {
  if (key === "verdict") return status(want);
  if (key === "risk") return risk(parse(want));
  return badge("plain", key === "ttl" ? `Lives ${duration(want)}` : `${sentence(key)} ${want}`);
}

/** @param {CaseResult} r */
const outcome = (r) => (r.matched ? badge("good", icon("good"), "Matched") : badge("bad", icon("bad"), "Did not match"));

/** @param {(c: Case, e?: Explanation) => void} show is given the case that was run by itself */
export async function cases(show) {
  /** @type {{cases: Case[]}} */
  const { cases: all } = await get("cases");
  if (all.length === 0) return "";
  const errors = h("div", "stack");
  const total = h("span", { id: "matched", class: "soft", role: "status" });
  const places = new Map(all.map((c) => [c.name, { verdict: h("span", { role: "status" }), differences: h("div", "stack tight") }]));

  /** @param {string} [name] */
  async function run(name) {
    /** @type {{results: CaseResult[]}} */
    const { results } = await post("cases/run", { name });
    for (const r of results) {
      const place = places.get(r.name);
      if (!place) continue;
      fill(place.verdict, outcome(r));
      fill(place.differences, r.mismatches.map((m) => h("p", "soft", `${sentence(m.key)}: expected `, text(m.want), ", got ", text(m.got))));
    }
    if (!name) fill(total, `${results.filter((r) => r.matched).length} of ${count(results.length, "case")} matched`);
    return results;
  }

  /** @param {Case} c */
  const item = (c) => h("li", "stack tight",
    h("div", "between", h("div", "row", h("b", "", c.name), h("code", "soft", c.tool)),
      h("div", "row", places.get(c.name)?.verdict, action("Run", "", errors, async () => show(c, (await run(c.name))[0]?.explanation)))),
    h("div", "row", c.expects.map(expected)), places.get(c.name)?.differences);
  return h("div", { id: "cases", class: "stack" }, errors,
    card("Cases, and what each expects", h("div", "row", total, action("Run all", "", errors, run)), h("ul", "list dense", all.map(item))));
}
