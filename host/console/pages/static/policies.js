// The stored policies: the list, and the way to each version and to the editor.

import { get } from "./api.js";
import { h } from "./dom.js";
import { age, badge, card, empty, heading, later, table } from "./parts.js";
import { editor } from "./policy-editor.js";
import { trial } from "./policy-trial.js";
import { standing, version, versionLink } from "./policy-version.js";

/** @param {PolicyVersion} v */
const cells = (v) => [
  [versionLink(v.policy), h("small", "", v.retires ? `Retires ${v.supersedes}` : v.description)],
  h("div", "row", standing(v.state), v.state === "proposed" && v.review_asked_at && badge("info", "Review asked")),
  v.severity, v.proposed_by, age(v.ratified_at ?? v.proposed_at),
];

/** @param {string} title @param {PolicyVersion[]} versions */
const group = (title, versions) =>
  versions.length > 0 && card(title, "", h("div", "even", table(["Policy", "State", "Severity", "Proposed by", "When"], versions.map(cells))));

/** @param {PolicyVersion[]} versions */
export const proposals = (versions) => group("Waiting for ratification", versions.filter((v) => v.state === "proposed"));

/** @param {Visit} visit */
export async function policies({ query }) {
  const name = query.get("policy");
  if (name) return version(name);
  if (query.has("edit")) return editor(query.get("edit"));
  /** @type {PolicyVersion[]} */
  const all = (await get("policies", { status: "all" })).policies;
  return [
    heading("Policies", "Rules that are kept in the store. A change counts once a second person has ratified it.",
      h("a", { id: "new", class: "button", href: "#/policies?edit" }, "Propose a policy")),
    proposals(all),
    group("Ratified", all.filter((v) => v.state !== "proposed")),
    all.length ? later(trial("")) : h("div", "card", empty("policies", "No stored policies", "Propose one here, or with ", h("kbd", "", "tollgate policy propose"), ".")),
  ];
}
