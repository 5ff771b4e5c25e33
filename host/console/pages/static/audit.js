// The audit log, its verification and its chart.

import { get } from "./api.js";
import { chart, verdicts } from "./chart.js";
import { fill, h } from "./dom.js";
import { card, choice, empty, filter, heading, later, notice, paged, redraws, status, target, when } from "./parts.js";
import { value } from "./values.js";
import { count, sentence } from "./words.js";

async function verification() {
  const v = await get("audit/verification");
  if (!v.valid) return notice("bad", v.fault.kind === "bad_checkpoint" ? "A checkpoint is damaged." : `The log is broken at event ${v.fault.seq}.`, v.fault.reason);
  const restores = (v.restores ?? []).map((/** @type {{seq: number, reason: string}} */ r) => `At event ${r.seq} a backup was restored on purpose: ${r.reason}`);
  const lines = [...v.signed ? [`Checkpoints vouch for it up to event ${v.signed}.`] : [], ...restores, v.unproven];
  return notice("good", `The chain of ${count(v.events, "event")} is intact.`, ...lines.map((line) => h("small", "", line)), h("small", "", "Head ", h("code", "", v.head)));
}

/** @param {AuditEvent} e */
function cells(e) {
  /** @type {HTMLElement} */
  const whole = h("details", { ontoggle: () => whole.children.length === 1 && whole.append(value(e)) },
    h("summary", "", h("span", "soft", `#${e.seq} `), sentence(e.type), " ", target(e)));
  const result = e.verdict ?? e.outcome ?? { approval: "approved", rejection: "rejected" }[e.type];
  return [
    whole, result && status(result), h("span", "whole", e.reviewer ?? e.principal),
    (e.reason ?? e.rule ?? e.code) && h("span", "soft", e.reason ?? e.rule ?? e.code),
    e.request ? h("a", { href: `#/requests/${e.request}`, title: "Open the request" }, when(e.time)) : when(e.time),
  ];
}

/** @param {Visit} visit */
export async function audit({ query }) {
  const request = query.get("request");
  const [verified, graph, results] = [h("div", { class: "stack", role: "status" }), h("div"), h("div", "card")];
  const verify = h("button", { id: "verify", class: "primary", onclick: () => fill(verified, later(verification())) }, "Verify the log");

  const range = choice("Period", { "120,30": "Last hour", "3600,24": "Last 24 hours", "21600,28": "Last 7 days", "86400,30": "Last 30 days" });
  const drawChart = redraws(graph, async () => {
    const [step, buckets] = range.value.split(",").map(Number);
    return chart(await verdicts(step, buckets));
  });
  range.oninput = drawChart;

  const [tool, principal] = ["Tool", "Principal"].map((name) => h("input", { type: "search", "aria-label": name, placeholder: `${name} name` }));
  const verdict = filter("Verdict", ["allow", "review", "deny"]);
  const drawEvents = redraws(results, () => paged(["Event", "Result", "By", "Why", "Time"],
    async (limit, /** @type {AuditEvent | undefined} */ last) =>
      (await get("audit", { request, tool: tool.value, principal: principal.value, verdict: verdict.value, limit, before: last?.seq })).events,
    cells, empty("audit", "No event matches", "Each decision, vote and outcome is recorded here.")));

  await Promise.all([drawChart(), drawEvents()]);
  return [
    heading("Audit", "Every decision, in a chain that cannot be edited unnoticed.", verify), verified,
    request ? notice("info", "One request's events.", h("a", { href: "#/audit" }, "Show all")) : card("Verdicts", h("div", "", range), graph),
    h("search", { class: "filters", oninput: drawEvents }, tool, principal, verdict), results,
  ];
}
