// Signs in, and shows the page that the address names.

import { Refusal, session, signIn, signOut } from "./api.js";
import { audit } from "./audit.js";
import { byId, fill, h } from "./dom.js";
import { grants } from "./grants.js";
import { history } from "./history.js";
import { icon } from "./icons.js";
import { listenToKeys } from "./keys.js";
import { follow, onChange, refresh, waiting } from "./live.js";
import { empty, loading, messageOf } from "./parts.js";
import { passkeys } from "./passkeys.js";
import { policies } from "./policies.js";
import { queue } from "./queue.js";
import { request } from "./request.js";
import { rules } from "./rules.js";
import { servers } from "./servers.js";
import { tryCall } from "./try.js";
import { count } from "./words.js";

/** @type {{name: string, title: string, draw: (visit: Visit) => Promise<Child>, under?: string}[]} */
const pages = [
  { name: "queue", title: "Queue", draw: queue },
  { name: "history", title: "History", draw: history },
  { name: "grants", title: "Grants", draw: grants },
  { name: "audit", title: "Audit", draw: audit },
  { name: "servers", title: "Servers", draw: servers },
  { name: "rules", title: "Rules", draw: rules },
  { name: "try", title: "Try a call", draw: tryCall },
  { name: "passkeys", title: "Passkeys", draw: passkeys },
  { name: "policies", title: "Policies", draw: policies },
  { name: "requests", title: "Request", draw: request, under: "queue" },
];

const main = byId("page");
let page = pages[0];
let leaving = new AbortController();

function showCount() {
  const n = waiting().length;
  document.title = `${n ? `(${n}) ` : ""}${page.title} · tollgate`;
  if (byId("waiting").textContent === String(n || "")) return;
  fill(byId("waiting"), n > 0 && n);
  fill(byId("news"), `${count(n, "request")} waiting`);
}

async function show() {
  if (location.hash.startsWith("#signin=")) return location.reload();
  if (document.body.className) return;
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, query] = location.hash.split("?");
  const [, name, id = ""] = path.split("/");
  page = pages.find((p) => p.name === name) ?? pages[0];
  for (const link of byId("nav").querySelectorAll("a")) link.ariaCurrent = link.hash === `#/${page.under ?? page.name}` ? "page" : null;
  showCount();
  fill(main, loading());
  const content = await page.draw({ id, query: new URLSearchParams(query), signal }).catch((error) =>
    h("div", { class: "card", role: "alert" }, empty("warning", "This page could not be loaded", messageOf(error), h("br"), h("a", { href: "#/queue", onclick: show }, "Go to the queue"))));
  if (signal.aborted) return;
  fill(main, h("div", "stack", content));
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** @param {string} title @param {string} [why] */
function shutOut(title, why) {
  leaving.abort();
  document.body.className = "outside";
  document.title = "tollgate";
  byId("offline").hidden = true;
  fill(main, h("div", "card empty", h("img", { src: "static/icon.svg", alt: "", width: 40, height: 40 }), h("h1", "", title), why && h("p", "", why),
    h("p", "", "Run ", h("kbd", "", "tollgate console"), " in a terminal, and open the link that it gives you.")));
}

async function start() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (link.has("signin")) window.history.replaceState(null, "", "#/queue");
  addEventListener("hashchange", show);
  if (!(await signIn(link.get("signin")))) return shutOut("Sign in to review");
  const { name, roles, owner } = session.reviewer;
  fill(byId("reviewer"), h("b", "clip", name), h("small", "", owner ? "Owner" : roles.join(", ") || "Reviewer"));
  fill(byId("nav"), pages.filter((p) => !p.under).map((p) =>
    h("a", { href: `#/${p.name}` }, icon(p.name), p.title, p.name === "queue" && h("span", { id: "waiting" }))));
  byId("sign-out").onclick = () => signOut().then(() => location.reload(), (error) => shutOut("Could not sign out", messageOf(error)));
  listenToKeys();
  await refresh();
  document.body.className = "";
  onChange(showCount);
  show();
  await follow((connected) => (byId("offline").hidden = connected));
  shutOut("Your session has ended");
}

start().catch((error) => {
  if (!(error instanceof Refusal && error.status === 401)) return shutOut("The console could not start", messageOf(error));
  shutOut("Sign in to review", "This link or session has been used up, or has expired.");
});
