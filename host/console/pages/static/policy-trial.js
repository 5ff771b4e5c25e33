// Asks what the policies say of a call, of a change, or of some tokens.

import { get, post } from "./api.js";
import { h } from "./dom.js";
import { guidance } from "./marks.js";
import { action, badge, card, choice, redraws, status, terms } from "./parts.js";
import { text } from "./values.js";

/** @param {Explanation} e */
const evaluation = (e) => h("div", "stack tight", h("div", "row", status(e.verdict), h("b", "", e.rule)), h("p", "soft", text(e.reason)),
  e.review?.map((t) => h("div", "row", terms(t))), guidance(e));

/** @param {{matches: PolicyMatch[]}} found */
const matches = (found) => found.matches.length ? found.matches.map((m) => h("div", "row", h("b", "", m.policy), badge("plain", `Severity ${m.severity}`),
  m.matched_triggers.map((token) => badge("info", token)), m.required_fields.map((field) => badge("plain", `Requires ${field}`)))) : "No active policy has one of these triggers.";

/** @param {string} proposal to take as ratified, if any */
export async function trial(proposal) {
  /** @type {{principals: string[], servers: string[]}} */
  const { principals, servers } = await get("rules");
  /** @param {string} label @param {string[]} names */
  const among = (label, names) => choice(label, Object.fromEntries(names.map((name) => [name, name])));
  const [server, principal] = [among("Server", servers), among("Principal", ["local", ...principals])];
  const [tool, tokens] = ["tool", "tokens"].map((id) => h("input", { id, autocomplete: "off", autocapitalize: "off" }));
  const given = h("textarea", { id: "given", class: "code", rows: 2, spellcheck: "false", placeholder: '{"amount": 900}' });
  const result = h("div", { id: "result", class: "stack tight", "aria-live": "polite" });
  /** @param {string} verb @param {string} label */
  const button = (verb, label) => Object.assign(action(label, "", result, redraws(result, () => {
    const listed = tokens.value.split(",").map((token) => token.trim()).filter(Boolean);
    if (verb === "check-tokens") return post(`policies/${verb}`, { tokens: listed }).then(matches);
    return post(`policies/${verb}`, { server: server.value, tool: tool.value, principal: principal.value, arguments_text: given.value.trim(), tokens: listed, proposal }).then(evaluation);
  })), { id: verb });
  return card(proposal ? "Try a call under this proposal" : "Evaluate", "", h("div", "pad stack",
    h("div", "actions", h("label", "", "Server", server), h("label", "", "Tool", tool), h("label", "", "Principal", principal), h("label", "", "Tokens, with commas between", tokens)),
    h("label", "", "Arguments, as JSON", given),
    h("div", "row", button("evaluate", "Evaluate the call"), button("evaluate-change", "Evaluate by tokens alone"), !proposal && button("check-tokens", "Find policies by token")),
    result));
}
