// Judges a call without running it, and draws its path.

import { get, post } from "./api.js";
import { cases } from "./cases.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { guidance, tokenBadges } from "./marks.js";
import { badge, card, choice, empty, failure, heading, later, notice, redraws, risk, status, terms } from "./parts.js";
import { text } from "./values.js";
import { sentence } from "./words.js";

/** @type {Record<string, string>} */
const stages = { tool: "The tool is known", guards: "Built-in guards", rules: "Rules and policies", person: "A person", run: "The server runs it" };

/** @type {Record<string, [tone: string, label: string]>} */
const results = { passed: ["good", ""], stopped: ["bad", "Stops here"], held: ["wait", "Waits here"], skipped: ["good", "Not needed"], unreached: ["plain", "Not reached"] };

/** @param {RuleVote} v */
const vote = (v) => h("li", "", h("div", "between", h("div", "row", h("b", "", v.rule), v.monitor && badge("wait", "Monitor only"), risk(v.risk),
  tokenBadges("Triggered by", v.matched_triggers), v.limit && badge("plain", `Limit ${v.limit}`)), status(v.verdict)),
  v.reason && v.reason !== v.rule && h("p", "soft", text(v.reason)));

/** @param {Explanation} e */
const path = (e) => [
  e.caveat && !e.stages.some((stage) => stage.note === e.caveat) && notice("wait", "Note:", e.caveat),
  card("Path", status(e.verdict), h("ol", "pad path", e.stages.map(({ name, status, note }) => {
    const [tone, label] = results[status];
    const decisive = status === "stopped" || status === "held";
    return h("li", tone, icon(status === "skipped" ? "plain" : tone), h("div", "stack tight",
      h("div", "between", h("h3", "", stages[name] ?? sentence(name)), label && badge(decisive ? tone : "plain", label)),
      (note || decisive) && !e.rules.some((v) => v.reason === (note || e.reason)) && h("p", "soft", text(note || e.reason)),
      name === "rules" && status !== "unreached" && e.rules.length > 0 && h("ul", "card list dense", e.rules.map(vote)),
      name === "rules" && guidance(e),
      name === "run" && e.gives_marks && h("div", "row", tokenBadges("Marks the caller", e.gives_marks.map((mark) => mark.token))),
      status === "held" && e.review?.map((t) => h("div", "row", terms(t)))));
  }))),
];

/** @param {string[]} names */
const options = (names) => Object.fromEntries(names.map((name) => [name, name]));

/** @param {URLSearchParams} query */
async function box(query) {
  /** @type {[{servers: Server[]}, {principals: string[], rules: Rule[]}]} */
  const [{ servers }, { principals, rules }] = await Promise.all([get("servers"), get("rules")]);
  const server = choice("Server", options(servers.map((s) => s.name)));
  const kind = choice("Kind", { tool: "Tool", resource: "Resource", prompt: "Prompt" });
  const principal = choice("Principal", options(["local", ...principals]));
  const tool = h("input", { id: "tool", list: "tools", required: true, autocomplete: "off", autocapitalize: "off", value: query.get("tool") ?? "" });
  const known = h("datalist", { id: "tools" });
  const given = h("textarea", { id: "given", class: "code", rows: 8, spellcheck: "false", placeholder: '{"path": "notes.txt"}' });
  const [tokens, marks] = ["tokens", "marks"].map((id) => h("input", { id, autocomplete: "off", autocapitalize: "off", placeholder: "With commas between" }));
  /** @param {HTMLInputElement} input */
  const listed = (input) => input.value.split(",").map((token) => token.trim()).filter(Boolean);
  const limits = rules.filter((r) => r.limit).map((r) => r.name);
  const exceeded = choice("Limit that is used up", { "": "None", ...options(limits) });
  server.value = query.get("server") ?? server.value;
  server.onchange = () => fill(known, servers.find((s) => s.name === server.value)?.tools.map((t) => h("option", { value: t.name })));
  server.dispatchEvent(new Event("change"));

  const result = h("div", { class: "stack", "aria-live": "polite" }, h("div", "card", empty("try", "No call tried yet", "Describe a call to see each step that it passes, and where it stops.")));
  const draw = redraws(result, async () => path(await post("explain", {
    server: server.value, kind: kind.value, tool: tool.value, principal: principal.value, arguments_text: given.value.trim() || "{}",
    tokens: listed(tokens), marks: listed(marks), exceeded: [exceeded.value].filter(Boolean),
  })));
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    draw();
  }
  /** @param {Case} c @param {Explanation} [e] */
  function showCase(c, e) {
    [server.value, kind.value, tool.value, principal.value, given.value] = [c.server, "tool", c.tool, c.principal, c.arguments_text];
    fill(result, e && path(e));
    result.scrollIntoView({ block: "nearest" });
  }
  return [await cases(showCase).catch(failure), h("div", "split reverse", h("form", { class: "card pad stack", onsubmit },
    h("div", "actions", h("label", "", "Server", server), h("label", "", "Kind", kind)),
    h("label", "", "Name or URI", tool), known, h("label", "", "Principal", principal), h("label", "", "Arguments, as JSON", given),
    rules.some((r) => r.triggers) && h("div", "actions", h("label", "", "Tokens of the call", tokens), h("label", "", "Marks of the caller", marks)),
    limits.length > 0 && h("label", "", "Limit that is used up", exceeded),
    h("button", { id: "judge", class: "primary" }, "Judge this call")), result)];
}

/** @param {Visit} visit */
export const tryCall = async ({ query }) => [heading("Try a call", "See what the rules would decide. Nothing runs, and no request opens."), later(box(query))];
