// The grants in force.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { onChange } from "./live.js";
import { marks } from "./marks.js";
import { action, countdown, empty, heading, table, target } from "./parts.js";
import { value } from "./values.js";

/** @param {Visit} visit */
export async function grants({ signal }) {
  const [results, errors] = [h("div", "card"), h("div", "stack")];
  const reason = h("input", { "aria-label": "Reason for revoking", placeholder: "Reason for revoking" });
  /** @param {Grant} g */
  const cells = (g) => [
    [h("a", { href: `#/requests/${g.request}` }, target(g)), h("small", "", g.demand.rule)],
    g.demand.grant?.same.length ? value(g.values, 4000) : "Any arguments", g.principal, g.approvals.map((v) => v.name).join(", "), countdown(g.expires),
    action("Revoke", "danger", errors, () => post(`grants/${g.id}/revoke`, { reason: reason.value }).then(draw)),
  ];
  /** @type {string | undefined} */
  let drawn;
  async function draw() {
    /** @type {Grant[]} */
    const all = (await get("grants")).grants;
    const ids = all.map((g) => g.id).join();
    if (ids === drawn) return;
    drawn = ids;
    fill(results, all.length ? [table(["Call", "Only with", "Principal", "Granted by", "Ends", "Action"], all.map(cells)), h("div", "pad", reason)]
      : empty("grants", "No grant is in force", "Where a rule permits it, a reviewer can allow like calls for a while. Each such grant is listed here until it ends."));
  }
  results.onpointerleave = () => draw().catch(console.warn);
  await draw();
  onChange(() => results.matches(":hover") || draw(), signal);
  return [heading("Grants", "Calls that may run for a while without asking again."), errors, results, await marks()];
}
