// The servers, what they offer, and the definitions that have changed since they were pinned.

import { get, post } from "./api.js";
import { h } from "./dom.js";
import { action, badge, card, empty, heading, later, notice, redraws, status, table, target } from "./parts.js";
import { diff } from "./values.js";
import { sentence } from "./words.js";

/** @param {Server} s */
function whyEmpty(s) {
  if (s.elsewhere) return "Its tools are functions of the program that embeds the gateway. That program's own console lists them.";
  return s.running ? "It offers nothing." : ["To see why, run ", h("kbd", "", "tollgate check"), "."];
}

/** @param {Server} s @param {Change[]} changes */
function server(s, changes) {
  const kinds = { tool: s.tools, prompt: s.prompts, resource: s.resources, template: s.templates };
  const rows = Object.entries(kinds).flatMap(([kind, items = []]) => items.map((item) => [
    kind === "tool" ? h("a", { class: "opens", title: "Try a call", href: `#/try?${new URLSearchParams({ server: s.name, tool: item.name })}` }, target({ tool: item.name })) : target({ tool: item.name }),
    h("div", "row", badge("plain", sentence(kind)), item.read_only && badge("plain", "Read-only"), item.hidden && badge("bad", "Hidden"),
      kind === "tool" && changes.some((c) => c.server === s.name && c.tool === item.name) && status("changed")),
    item.rules.join(", ") || h("span", "soft", "The default"),
  ]));
  return card([s.name, " ", h("small", "", s.transport)], s.elsewhere ? badge("plain", "In another program") : status(s.running ? "running" : "not_running"),
    rows.length ? h("div", "even", table(["Name", "Kind", "Rules"], rows)) : h("p", "pad soft", whyEmpty(s)));
}

/** @param {Change} c @param {() => Promise<void>} accepted */
function change(c, accepted) {
  const errors = h("div", "stack");
  const reason = h("input", { "aria-label": "Reason for accepting", placeholder: "Reason (optional)" });
  return card(target(c), status("changed"), diff(c.difference), h("div", "pad stack",
    h("div", "filters", reason, action("Accept the change", "", errors, () => post("pins/accept", { ids: [c.id], reason: reason.value }).then(accepted))), errors));
}

export async function servers() {
  const results = h("div", "stack");
  const draw = redraws(results, async () => {
    /** @type {Server[]} */
    const all = (await get("servers")).servers;
    /** @type {Change[]} */
    const changes = (await get("pins")).changes;
    if (!all.length) return h("div", "card", empty("servers", "No servers", "Add one to the config, or run ", h("kbd", "", "tollgate init"), "."));
    return [
      changes.length ? notice("wait", "Definitions have changed since they were pinned.", "The text below is the server's own. Read it before you accept.")
        : notice("good", "No pinned definition has changed."),
      changes.map((c) => change(c, draw)), all.map((s) => server(s, changes)),
    ];
  });
  return [heading("Servers", "What is behind the gateway, and which rules cover it."), later(draw().then(() => results))];
}
