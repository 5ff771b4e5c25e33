// What a reviewer can do with a request in each state.

import { post, session } from "./api.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { waiting } from "./live.js";
import { action, age, armed, badge, card, notice, status } from "./parts.js";
import { sign } from "./passkeys.js";
import { duration } from "./words.js";

/** @type {Record<string, string>} */
const meanings = {
  approved: "It runs once, when the agent next asks. Until then you can revoke the approval.",
  executing: "The call is running.",
  executed: "The call ran.",
  failed: "The call was sent, and failed.",
  unknown_outcome: "The call was sent, but no answer came. Check on the server whether it ran, and record what you find.",
  reconciled: "A reviewer has recorded what became of the call.",
  rejected: "The call did not run. The agent is told the reason.",
  revoked: "The approval was withdrawn before it was used.",
  expired: "Time ran out, and the call did not run.",
  void: "The rules, the tool or its preview changed, so the call did not run.",
};

/** @param {Vote} v @param {string} verb */
const vote = (v, verb) => h("li", "stack tight",
  h("div", "between", h("div", "row", h("b", "", v.name), status(verb), v.passkey && badge("info", "Passkey"), v.grant && badge("info", "Grant")), h("small", "", age(v.time))),
  v.reason && h("p", "", v.reason));

/** @param {(latest: ReviewRequest) => void} changed */
export function decision(changed) {
  const reason = h("textarea", { id: "reason", rows: 2, maxlength: 1000 });
  const [errors, body, progress, votes] = [h("div", "stack"), h("div", "pad stack"), h("small"), h("ol", "list")];
  const element = card("Decision", progress, body, votes);
  element.classList.add("decision");
  let drawn = "";

  /** @param {ReviewRequest} r @returns {Child} */
  function choices(r) {
    const passkey = r.demands.some((d) => d.passkey);
    const required = r.state === "unknown_outcome" || r.demands.some((d) => d.needs_reason);
    /** @param {string} id @param {Child} label @param {string} style @param {string} verb @param {{grant?: boolean, outcome?: string}} [more] */
    function button(id, label, style, verb, more) {
      const made = action(label, style, errors, async () => {
        if (required && !reason.value.trim()) {
          reason.focus();
          throw new Error("This decision requires a reason. Write one first.");
        }
        const assertion = verb === "approve" && passkey ? await sign(r.id, more?.grant) : undefined;
        const latest = await post(`requests/${r.id}/${verb}`, { reason: reason.value, passkey: assertion, ...more });
        reason.value = "";
        changed(latest);
      });
      return armed(Object.assign(made, { id }));
    }
    /** @param {Child[]} buttons */
    const form = (...buttons) => [h("label", "", h("span", "", "Reason ", h("small", "", required ? "required" : "optional")), reason), h("div", "actions", buttons), errors];

    if (r.state === "approved") return form(button("revoke", "Revoke the approval", "danger wide", "revoke"));
    if (r.state === "unknown_outcome") {
      return form(button("ran", "It ran", "", "reconcile", { outcome: "executed" }), button("did-not-run", "It did not run", "", "reconcile", { outcome: "failed" }));
    }
    if (r.state !== "pending") return undefined;
    const reject = button("reject", "Reject", "danger", "reject");
    if (r.approvals.some((v) => v.name === session.reviewer.name)) {
      reject.classList.add("wide");
      return [notice("info", "You have approved.", "It waits for another reviewer."), form(reject)];
    }
    const offers = r.grantable ? r.demands.flatMap((d) => d.grant ?? []) : [];
    const kept = [...new Set(offers.flatMap((offer) => offer.same))];
    return [
      form(reject, button("approve", [passkey && icon("passkeys"), "Approve"], "primary", "approve"),
        offers.length > 0 && button("grant", `Allow for ${[...new Set(offers.map((offer) => duration(offer.for)))].join(" / ")}`, "wide", "approve", { grant: true })),
      h("small", "", "Approve runs this exact call once",
        Object.entries(r.vary ?? {}).map(([pointer, pattern], i) => [i ? ", and " : ", except that ", h("code", "", pointer), " may be any match of ", h("code", "", pattern)]),
        ". ", passkey && "It asks for your passkey. ",
        offers.length > 0 && ["Allow also lets ", r.principal, " call this tool again ",
          kept.length ? ["with the same ", h("code", "", kept.join(", ")), ", whatever the other arguments."] : "with any arguments."]),
    ];
  }

  /** @param {ReviewRequest} r */
  function show(r) {
    fill(progress, `${r.approvals.length} of ${Math.max(0, ...r.demands.map((d) => d.approvers))} approved`);
    fill(votes, r.approvals.map((v) => vote(v, "approved")), r.rejection && vote(r.rejection, "rejected"), r.revocation && vote(r.revocation, "revoked"),
      r.reconciliation && vote(r.reconciliation, r.reconciliation.executed ? "executed" : "failed"));
    // Another reviewer's vote must not redraw the form that this one is using.
    const situation = `${r.state} ${r.approvals.some((v) => v.name === session.reviewer.name)}`;
    if (situation === drawn) return;
    drawn = situation;
    const next = waiting().find((other) => other.id !== r.id);
    fill(body, meanings[r.state] && h("p", "", meanings[r.state]), choices(r),
      r.state !== "pending" && h("a", { class: "button", href: next ? `#/requests/${next.id}` : "#/queue" }, next ? "Next request" : "Back to the queue"));
  }

  return { element, show };
}
