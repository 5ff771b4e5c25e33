// The lasting tokens that callers carry, and what tokens add to a decision.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { action, badge, card, countdown, table, target } from "./parts.js";
import { text } from "./values.js";

/** @param {string} label @param {string[] | undefined} tokens @param {string} [tone] */
export const tokenBadges = (label, tokens, tone = "plain") => tokens?.map((token) => badge(tone, `${label} `, text(token, 0)));

/** @param {Fallback | undefined} f */
export const fallbackBadge = (f) => f && badge("plain", "Fallback ", text([f.kind, f.action ?? f.policy_path].filter(Boolean).join(" "), 0));

/** @param {Guidance} g */
export const guidance = (g) => (g.tokens || g.fallback) && h("div", "row guidance",
  tokenBadges("Token", g.tokens?.filter((token) => !g.uncovered_tokens?.includes(token))),
  tokenBadges("No rule covers", g.uncovered_tokens, "wait"), fallbackBadge(g.fallback));

/** Nothing is drawn while no caller carries a mark. */
export async function marks() {
  const [results, errors] = [h("div", { id: "marks" }), h("div", "stack")];
  const reason = h("input", { "aria-label": "Reason for clearing", placeholder: "Reason for clearing" });
  /** @param {Mark} m */
  const cells = (m) => [
    h("code", "", text(m.token || "(tampered with)", 0)), m.principal, [target(m), h("small", "", m.rule)], countdown(m.expires),
    action("Clear", "danger", errors, () => post(`marks/${m.id}/clear`, { reason: reason.value }).then(draw)),
  ];
  async function draw() {
    /** @type {Mark[]} */
    const all = (await get("marks")).marks;
    fill(results, all.length > 0 && card("Marks", h("small", "", "Tokens that callers carry from earlier calls"),
      table(["Token", "Principal", "Last given by", "Ends", "Action"], all.map(cells)), h("div", "pad", reason)));
  }
  await draw();
  return [errors, results];
}
