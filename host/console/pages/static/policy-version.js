// One version of a stored policy. For a proposal: its diff, its replay and the decision.

import { get, post, session } from "./api.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { action, armed, badge, card, facts, heading, later, notice, status, table, target, terms, when } from "./parts.js";
import { assert } from "./passkeys.js";
import { trial } from "./policy-trial.js";
import { diff, text } from "./values.js";
import { count, sentence } from "./words.js";

/** @type {Record<string, string>} */
const tones = { active: "good", proposed: "wait", scheduled: "info", rejected: "bad", damaged: "bad" };

/** @param {string} state */
export const standing = (state) => badge(tones[state] ?? "plain", icon(tones[state] ?? "plain"), sentence(state));

/** @param {string} name */
const address = (name) => `#/policies?${new URLSearchParams({ policy: name })}`;

/** @param {string} name */
export const versionLink = (name) => h("a", { class: "opens", href: address(name) }, h("code", "", h("b", "", name)));

/** Shows a version, anew if it is the one on the page. @param {PolicyVersion} v */
export function goTo(v) {
  if (new URLSearchParams(location.hash.split("?")[1]).get("policy") === v.policy) dispatchEvent(new Event("hashchange"));
  else location.hash = address(v.policy);
}

/** @param {string} time */
const dated = (time) => h("time", { datetime: time }, time.replace("T", " ").replace("Z", " UTC"));

/** @param {PolicyReplay} r @returns {Child} */
function replayed(r) {
  if (!r.recording) return h("div", "pad", notice("wait", "Calls are not recorded,", "so there is nothing to replay. Add ", h("code", "", 'keep = "72h"'), " under [replay] in the config."));
  /** @param {Verdict} from @param {Verdict} to */
  const shift = (from, to) => h("div", "row", status(from), "to", status(to));
  return [
    h("p", "pad", `Of ${count(r.calls, "recorded call")}, ${r.changed} would be decided otherwise`, r.undecided > 0 && `, and ${r.undecided} cannot be told`, ". ",
      r.damaged > 0 && `Left out: ${count(r.damaged, "damaged recording")}. `, h("span", "soft", r.note)),
    r.shifts.length > 0 && table(["Change", "By the rule", "Calls"], r.shifts.map((s) => [shift(s.from, s.to), s.rule, s.calls])),
    r.changes.length > 0 && table(["Latest calls", "Change", "Principal", "Time"], r.changes.map((c) => [target(c), shift(c.was.verdict, c.now.verdict), c.principal, when(c.time)])),
  ];
}

/** @param {PolicyVersion} v @param {Promise<unknown>} read settles when the replay is on the page */
function decision(v, read) {
  const [reason, errors] = [h("textarea", { id: "reason", rows: 2, maxlength: 1000 }), h("div", "stack")];
  const needs = v.needs ?? [];
  const own = v.proposed_by === session.reviewer.name;
  const open = needs.filter((d) => !own || d.self);
  const passkey = open.some((d) => d.passkey);
  /** @param {string} verb @param {Child} label @param {string} style */
  const button = (verb, label, style) => Object.assign(action(label, style, errors, async () => {
    const named = { policy: v.policy, digest: v.digest };
    goTo(await post(`policies/${verb}`, { ...named, reason: reason.value, passkey: verb === "ratify" && passkey ? await assert("policies/challenge", named) : undefined }));
  }), { id: verb });
  const voted = v.ratifications?.some((vote) => vote.name === session.reviewer.name);
  return h("div", "pad stack",
    needs.map((d) => h("div", "stack tight", h("small", "", d.self ? `As the rule ${d.rule}, which it replaces` : "From someone other than its proposer"),
      h("div", "row", terms({ approvers: d.approvers, roles: d.roles, passkey: d.passkey, needs_reason: d.needs_reason })))),
    own && notice("info", "This is your proposal.", "It waits for another reviewer."),
    h("label", "", "Reason", reason),
    h("div", "actions", own ? button("withdraw", "Withdraw", "danger") : button("reject", "Reject", "danger"),
      open.length > 0 && !voted && armed(button("ratify", [passkey && icon("passkeys"), "Ratify"], "primary"), read)),
    errors);
}

/** @param {PolicyVersion} v */
function upkeep(v) {
  const errors = h("div", "stack");
  return h("div", "pad stack", h("p", "soft", "Either is a proposal. This version holds until another reviewer ratifies it."), h("div", "actions",
    Object.assign(action("Retire", "danger", errors, async () => goTo(await post("policies/retire", { path: v.path }))), { id: "retire" }),
    h("a", { id: "supersede", class: "button", href: `#/policies?${new URLSearchParams({ edit: v.policy })}` }, "Supersede")), errors);
}

/** @param {Vote} vote @param {string} verb */
const voteOf = (vote, verb) => h("div", "", `${verb} by `, h("b", "", vote.name), vote.passkey && " with a passkey", ", ", when(vote.time), vote.reason && h("p", "soft", vote.reason));

/** @param {string} name */
export async function version(name) {
  /** @type {PolicyVersion} */
  const v = await get("policies/show", { policy: name });
  /** @type {PolicyVersion[]} */
  const history = (await get("policies/history", { path: v.path })).versions;
  const proposal = v.state === "proposed";
  const [replay, outcome] = [h("div", { id: "replay" }), proposal ? get("policies/replay", { policy: v.policy }).then(replayed) : Promise.resolve("")];
  fill(replay, later(outcome));
  return [
    heading(v.policy, v.retires ? `Retires ${v.supersedes}, and leaves no policy at this path.` : v.description, standing(v.state)),
    h("div", "split",
      h("div", "stack",
        (proposal || v.supersedes) && card("Change", "", v.diff ? diff(v.diff) : h("p", "pad soft", "Its text and modules are those of the version before.")),
        proposal && card("Replay", "", replay),
        v.text && (v.supersedes || !proposal) && card("Text", "", h("div", "value", text(v.text))),
        proposal && later(trial(v.policy))),
      h("div", "stack",
        proposal && card("Decision", "", decision(v, outcome)),
        ["active", "scheduled", "expired"].includes(v.state) && card("Change it", "", upkeep(v)),
        card("Facts", "", h("div", "pad", facts({
          Proposed: ["by ", h("b", "", v.proposed_by), ", ", when(v.proposed_at)],
          Decided: (v.ratifications || v.closing) && [v.ratifications?.map((vote) => voteOf(vote, "Ratified")), v.closing && voteOf(v.closing, sentence(v.state))],
          Severity: v.severity, "Active from": v.active_from && dated(v.active_from), Expires: v.expires_at && dated(v.expires_at),
          Modules: v.modules?.map((m) => h("div", "", m.name, " ", h("code", { class: "soft", title: m.sha256 }, m.sha256.slice(0, 16)))),
          Digest: h("code", { title: v.digest }, v.digest.slice(0, 32)),
        }))),
        card("History", "", h("ol", { id: "versions", class: "list" }, history.map((each) => h("li", "between", h("a", { href: address(each.policy) }, `Version ${each.version}`), standing(each.state))))))),
  ];
}
