// The rules in force.

import { get } from "./api.js";
import { h } from "./dom.js";
import { fallbackBadge, tokenBadges } from "./marks.js";
import { badge, empty, heading, notice, status, table, terms } from "./parts.js";
import { duration } from "./words.js";

const selectors = /** @type {const} */ (["servers", "tools", "resources", "prompts", "except", "principals", "triggers"]);

/** @param {Rule} r */
function cells(r) {
  const covers = selectors.filter((name) => r[name]?.length).map((name) => h("div", "", h("span", "soft", name, " "), h("code", "", r[name]?.join(", "))));
  if (r.limit) covers.push(h("div", "", h("span", "soft", "over "), h("code", "", r.limit)));
  return [
    [h("b", "", r.name), h("small", "", r.stored ? h("a", { href: `#/policies?${new URLSearchParams({ policy: r.stored })}` }, "Stored policy") : `Line ${r.line}`)],
    covers.length ? covers : "Everything",
    r.decision ? status(r.decision) : badge("info", r.policy),
    h("div", "row", r.monitor && badge("wait", "Monitor only"), r.on.includes("result") && badge("plain", "Screens results"),
      (r.decision === "review" || r.review) && terms(r.review ?? {}),
      r.lasts && badge("plain", `Marks the caller for ${duration(r.lasts)}`), tokenBadges("Gives", r.tokens), fallbackBadge(r.fallback),
      r.require_scopes?.map((scope) => badge("plain", `Scope ${scope}`)), r.provider && badge("plain", `Asks ${r.provider}`), r.projection && badge("plain", `Logs ${r.projection}`)),
  ];
}

export async function rules() {
  /** @type {{default: Verdict, rules: Rule[], fault?: string}} */
  const set = await get("rules");
  return [
    heading("Rules", "Every rule that matches votes. Deny beats review, and review beats allow.", h("div", "row soft", "When no rule speaks", status(set.default))),
    set.fault && notice("bad", "Every call is denied:", set.fault),
    h("div", "card even", set.rules.length ? table(["Rule", "Covers", "Decides", "Terms"], set.rules.map(cells)) : empty("rules", "No rules", "Each call gets the default. Add rules to the config.")),
  ];
}
