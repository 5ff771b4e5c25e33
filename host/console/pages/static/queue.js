// The queue. New requests join at the end, and a row that is done with keeps its place while the pointer or the
// focus is in the list, so that nothing moves under a reviewer who is about to choose.

import { get } from "./api.js";
import { chart, verdicts } from "./chart.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { onChange, open, waiting } from "./live.js";
import { age, badge, card, countdown, empty, heading, opens, risk, status, target } from "./parts.js";
import { proposals } from "./policies.js";

/** @param {ReviewRequest} r */
function cells(r) {
  const needed = Math.max(...r.demands.map((d) => d.approvers));
  return [
    h("div", "", h("div", "clip", opens(r.id, target(r))), h("small", "clip", h("b", "", r.principal), " · ", (r.demands[0]?.reason || r.demands[0]?.rule)?.slice(0, 300))),
    h("div", "row", r.state !== "pending" ? status(r.state) : [
      risk(r.risk),
      r.demands.some((d) => d.passkey) && badge("info", icon("passkeys"), "Passkey"),
      needed > 1 && badge("plain", `${r.approvals.length} of ${needed}`),
    ]),
    h("div", "", age(r.created), h("small", "", countdown(r.expires))),
  ];
}

/** @param {Visit} visit */
export async function queue({ signal }) {
  const list = h("ol", "queue");
  const nothing = empty("queue", "Nothing is waiting", "When a rule holds a call for a person, it appears here at once.");
  const decided = h("ol", "queue");
  const decidedCard = card("Decided, and not yet over", h("small", "", "Revoke an approval, or settle an unknown outcome"), decided);
  const counters = h("dl", "counters");
  const graph = h("div");
  const proposed = h("div", { id: "proposals", hidden: true });
  const lists = h("div", "stack", card("Waiting for a person", h("small", "", "Oldest first"), list, nothing), decidedCard, proposed);
  let named = "";
  /** @type {Map<string, {row: HTMLElement, drawn: string}>} */
  const rows = new Map();

  function drawRows() {
    const still = lists.matches(":hover, :focus-within");
    const current = new Map(open.map((r) => [r.id, r]));
    for (const [id, { row }] of rows) {
      const r = current.get(id);
      if (r && (r.state === "pending") === (row.parentElement === list)) continue;
      if (!still) {
        row.remove();
        rows.delete(id);
      } else if (!r) {
        row.className = "gone";
        fill(row.children[1], badge("plain", "No longer open"));
      }
    }
    for (const r of open) {
      // A new row in the first list would push the second one down.
      if (!rows.has(r.id) && r.state === "pending" && decided.matches(":hover")) continue;
      const entry = rows.get(r.id) ?? { row: (r.state === "pending" ? list : decided).appendChild(h("li")), drawn: "" };
      const drawn = `${r.state} ${r.approvals.length}`;
      if (entry.drawn !== drawn) fill(entry.row, cells(r));
      rows.set(r.id, { row: entry.row, drawn });
    }
    nothing.hidden = list.hasChildNodes();
    decidedCard.hidden = !decided.hasChildNodes();
  }

  async function drawCounts() {
    const buckets = await verdicts(3600, 24);
    /** @param {"allow" | "review" | "deny"} verdict */
    const total = (verdict) => buckets.reduce((sum, b) => sum + b[verdict], 0);
    /** @param {string} tone @param {string} name @param {number} n */
    const counter = (tone, name, n) => h("div", `card ${tone}`, h("dt", "", icon(tone === "info" ? "queue" : tone), name), h("dd", "", n.toLocaleString("en")));
    fill(counters, counter("info", "Waiting now", waiting().length), counter("good", "Allowed, 24 h", total("allow")),
      counter("wait", "Held, 24 h", total("review")), counter("bad", "Denied, 24 h", total("deny")));
    fill(graph, chart(buckets));
  }

  async function drawProposals() {
    /** @type {PolicyVersion[]} */
    const all = (await get("policies", { status: "proposed" })).policies;
    const names = all.map((v) => `${v.policy} ${v.review_asked_at}`).join();
    if (names === named || proposed.matches(":hover, :focus-within")) return;
    named = names;
    proposed.hidden = all.length === 0;
    fill(proposed, proposals(all));
  }

  for (const element of [lists, decided]) {
    for (const event of ["pointerleave", "focusout"]) element.addEventListener(event, () => setTimeout(drawRows));
  }
  await drawCounts();
  drawRows();
  const look = () => drawProposals().catch(console.warn); // damaged policies must not hide the calls
  const polling = setInterval(look, 5000); // the stream tells only of requests
  signal.addEventListener("abort", () => clearInterval(polling));
  look();
  onChange(drawRows, signal);
  onChange(drawCounts, signal);
  return [heading("Queue", "Calls that a rule has held until a person decides."), counters, lists, card("Verdicts", h("small", "", "Last 24 hours"), graph)];
}
