// All requests, newest first.

import { get } from "./api.js";
import { h } from "./dom.js";
import { empty, filter, heading, opens, paged, redraws, status, target, when } from "./parts.js";

const states = ["pending", "approved", "executing", "executed", "failed", "unknown_outcome", "reconciled", "rejected", "revoked", "expired", "void"];

/** @param {ReviewRequest} r */
function cells(r) {
  const last = r.reconciliation ?? r.revocation ?? r.rejection;
  const votes = last ? [last] : r.approvals;
  return [
    [opens(r.id, target(r)), h("small", "", r.demands.map((d) => d.rule).join(", "))], status(r.state), h("span", "whole", r.principal),
    votes.length > 0 && [votes.map((v) => v.name).join(", "), h("small", "", votes[0].reason)], when(r.created),
  ];
}

export async function history() {
  const search = h("input", { type: "search", "aria-label": "Search", placeholder: "Search requests" });
  const state = filter("State", states);
  const results = h("div", "card");
  const draw = redraws(results, () => paged(["Call", "State", "Principal", "Decided by", "Opened"],
    async (limit, /** @type {ReviewRequest | undefined} */ last) => (await get("requests", { q: search.value, state: state.value, limit, before: last?.number })).requests,
    cells,
    search.value || state.value ? empty("history", "No request matches", "Arguments are not searched.") : empty("history", "No requests yet", "Each call that is held for a person is listed here.")));
  await draw();
  return [heading("History", "Requests, and what became of them."), h("search", { class: "filters", oninput: draw }, search, state), results];
}
