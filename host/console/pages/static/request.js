// One request: what would run, why it waits, and who asks.

import { analysis } from "./analysis.js";
import { get } from "./api.js";
import { decision } from "./decision.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { onChange, open } from "./live.js";
import { guidance } from "./marks.js";
import { age, badge, card, countdown, empty, facts, failure, heading, later, notice, risk, status, target, terms, when } from "./parts.js";
import { diff, hidesCharacters, text, value } from "./values.js";
import { count } from "./words.js";

/** @param {string} source */
const untrusted = (source) => badge("wait", icon("warning"), `Untrusted: from the ${source}`);

/** @param {Demand} d */
const demand = (d) => h("li", "stack tight",
  h("b", "", d.rule),
  d.reason && d.reason !== d.rule && h("p", "", text(d.reason)),
  h("div", "row", terms(d)));

/** @param {ReviewRequest} r */
const reasons = (r) => r.demands.length > 0 && card("Why it was held", risk(r.risk), h("ul", "list", r.demands.map(demand),
  guidance(r) && h("li", "", guidance(r)),
  r.risk?.constructor === Object && Object.keys(r.risk).some((key) => key !== "tier" && key !== "score") && h("li", "", value(r.risk))));

/** Text that has a diff in it is drawn as one, and all else in the result as a value. @param {any} result */
function preview(result) {
  const { content, ...rest } = Array.isArray(result?.content) ? result : { content: undefined };
  if (!content) return value(result);
  /** @param {any} part */
  const draw = (part) => {
    if (part?.type !== "text" || typeof part.text !== "string" || Object.keys(part).length > 2) return value(part);
    return /^(@@ |--- |\+\+\+ )/m.test(part.text) ? diff(part.text) : h("div", "value prose", text(part.text));
  };
  return [content.length > 10 ? value(content) : content.map(draw),
    Object.keys(rest).length > 0 && h("details", "pad", h("summary", "soft", `The rest of the result: ${count(Object.keys(rest).length, "field")}`), value(rest))];
}

/** @param {ReviewRequest} r */
function call(r) {
  const exact = r.arguments_text;
  if (exact === undefined) {
    return [card("Arguments", "", empty("audit", "The arguments are erased", "They are kept only while a request is open.")),
      r.projections?.map((p) => card(["Kept by ", p.rule], untrusted("agent"), value(p.value)))];
  }
  const drawn = value(r.arguments);
  function save() {
    const href = URL.createObjectURL(new Blob([exact ?? ""], { type: "application/json" }));
    h("a", { href, download: `arguments-${r.id}.json` }).click();
    URL.revokeObjectURL(href);
  }
  return [
    hidesCharacters(r.arguments) && notice("bad", "Hidden characters.", "The arguments hold characters that are invisible or that reorder text. Each is shown as a red mark with its code."),
    drawn.querySelector(".fold") && notice("wait", "Long arguments.", "Parts are folded below. An approval covers those too."),
    h("div", { id: "arguments" }, card("Arguments", h("div", "row", untrusted("agent"), h("button", { class: "quiet", onclick: save }, "Download")), drawn)),
    r.preview !== undefined && card("Preview", untrusted("server"), preview(r.preview)),
    r.demands.map((d) => d.detail && (d.rule === "tollgate" ? card("What changed", untrusted("server"), diff(d.detail))
      : card(["Advice for ", d.rule], untrusted("provider"), h("p", "pad", text(d.detail))))),
  ];
}

/** @param {string} path */
async function recent(path) {
  /** @type {{events: AuditEvent[]}} */
  const { events } = await get(`${path}/recent`);
  return card("This caller's recent calls", "", events.length === 0 ? h("p", "pad soft", "None.") : h("ol", "list dense", events.slice(0, 8).map((e) =>
    h("li", "between", h("div", "clip grow", target(e)), h("div", "row", h("small", "", age(e.time)), status(e.verdict ?? e.type))))));
}

/** @param {Visit} visit */
export async function request({ id, signal }) {
  const path = `requests/${encodeURIComponent(id)}`;
  /** @type {ReviewRequest} */
  let r = await get(path);
  const state = h("div", { class: "row", id: "state", role: "status" });
  const panel = decision(show);
  const notes = h("div", { class: "stack", id: "analysis" }, analysis(r));

  /** @param {ReviewRequest} latest */
  function show(latest) {
    r = latest;
    fill(state, ["pending", "approved"].includes(r.state) && h("span", { class: "soft", "aria-live": "off" }, countdown(r.expires)), status(r.state));
    panel.show(r);
  }

  // A model's notes change no state, so no event tells of them.
  async function awaitNotes() {
    for (let latest = r; latest.analysis_awaited;) {
      await new Promise((resolve) => setTimeout(resolve, 1500));
      if (signal.aborted) return;
      latest = await get(path);
      fill(notes, analysis(latest));
    }
  }

  show(r);
  awaitNotes().catch((error) => fill(notes, failure(error)));
  onChange(async () => {
    // The list says whether it is worth reading the arguments again.
    const listed = open.find((other) => other.id === r.id);
    const same = listed ? listed.state === r.state && listed.approvals.length === r.approvals.length : r.arguments_text === undefined && r.state !== "unknown_outcome";
    if (!same) show(await get(path));
  }, signal);
  return [
    heading(target(r), ["Asked by ", h("b", "", r.principal), ", ", age(r.created)], state),
    r.ran_at && notice("wait", "An identical call ran", age(r.ran_at), ". Approving this one runs it again."),
    h("div", "split request",
      h("div", "stack", reasons(r), call(r), notes),
      h("div", "stack beside", panel.element,
        card("Request", h("a", { href: `#/audit?request=${encodeURIComponent(r.id)}` }, "Audit trail"), h("div", "pad", facts({
          Principal: r.principal, Client: r.client && [text(r.client, 0), h("small", "", " (its own claim)")], Kind: r.kind !== "tool" && r.kind,
          Opened: when(r.created), Id: h("code", "", r.id), Digest: h("code", "soft", r.digest),
        })))),
      later(recent(path))),
  ];
}
