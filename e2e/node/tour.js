// Takes an official client through all that three official servers do, and prints one line of JSON for each thing that
// it gets: node tour.js old|new|modern PLACES FOLDER. PLACES is JSON with each server's transport, or one gateway's.
import process from "node:process";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL, URL } from "node:url";

import * as next from "@modelcontextprotocol/client";
import { StdioClientTransport as NextStdio } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const kind = process.argv[2];
/** @type {Record<string, {url?: string, command: string}>} */
const places = JSON.parse(process.argv[3]);
const folder = process.argv[4];

/**
 * @param {string} what
 * @param {unknown} value
 */
const print = (what, value) => process.stdout.write(`${JSON.stringify({ what, value })}\n`);

/** @type {any[]} every message that any transport has delivered, before the SDK has read it */
const wire = [];

/** @param {(message: any) => boolean} wanted */
async function heard(wanted) {
  while (!wire.some(wanted)) await setTimeout(10);
  return wire.find(wanted);
}

/** @param {{url?: string, command: string}} place */
async function connect(place) {
  const old = kind === "old";
  const info = { name: "tour", version: "1" };
  const capabilities = { sampling: {}, elicitation: { form: {} }, roots: { listChanged: true } };
  /** @type {any} the two SDKs have the same methods under different types */
  const client = old
    ? new Client(info, { capabilities })
    : new next.Client(info, { capabilities, versionNegotiation: { mode: kind === "modern" ? { pin: "2026-07-28" } : "legacy" } });
  /** @type {[string, unknown, object][]} */
  const answers = [
    ["sampling/createMessage", types.CreateMessageRequestSchema, { role: "assistant", model: "m", content: { type: "text", text: "Hello" } }],
    ["elicitation/create", types.ElicitRequestSchema, { action: "accept", content: { name: "Ada" } }],
    ["roots/list", types.ListRootsRequestSchema, { roots: [{ uri: pathToFileURL(folder).href, name: "work" }] }],
  ];
  for (const [method, schema, answer] of answers) {
    client.setRequestHandler(old ? schema : method, (/** @type {any} */ request) => {
      if (method !== "roots/list") print(method, request.params); // servers ask for roots when they please
      return answer;
    });
  }
  /** @type {any} */
  const transport = place.url
    ? new (old ? StreamableHTTPClientTransport : next.StreamableHTTPClientTransport)(new URL(place.url))
    : new (old ? StdioClientTransport : NextStdio)(place);
  await client.connect(transport);
  const deliver = transport.onmessage;
  transport.onmessage = (/** @type {any[]} */ ...delivery) => {
    wire.push(JSON.parse(JSON.stringify(delivery[0])));
    deliver(...delivery);
  };
  return client;
}

/**
 * Prints the answer to a request as it was on the wire. The SDK must accept any but an error.
 * @param {string} what
 * @param {Promise<unknown>} request
 */
async function show(what, request) {
  const failure = await request.then(() => undefined, (cause) => cause);
  const { result, error } = wire.findLast((message) => !message.method);
  if (failure && !error) throw failure;
  print(what, result ?? error);
}

const clients = Object.fromEntries(await Promise.all(Object.entries(places).map(async ([name, place]) => [name, await connect(place)])));
const { everything = clients.gateway, memory = clients.gateway } = clients;
/**
 * @param {string} server
 * @param {string} name
 */
const listed = (server, name) => (clients.gateway ? `${server}_${name}` : name);

/**
 * @param {string} server
 * @param {string} name
 * @param {object} args
 * @param {object} [options]
 */
function call(server, name, args, options) {
  const client = clients[server] ?? clients.gateway;
  const params = { name: listed(server, name), arguments: args };
  return show(name, kind === "old" ? client.callTool(params, undefined, options) : client.callTool(params, options));
}

for (const [method, plural] of [["listTools", "tools"], ["listPrompts", "prompts"], ["listResources", "resources"], ["listResourceTemplates", "resourceTemplates"]]) {
  for (const client of ["everything", "memory", "files", "gateway"].map((name) => clients[name])) {
    if (!client?.getServerCapabilities()[plural.replace("Template", "")]) continue;
    await client[method]();
    for (const item of wire.findLast((message) => message.result?.[plural]).result[plural]) {
      print(plural, { ...item, name: item.name.replace(/^(everything|memory|files)_/, "") });
    }
  }
}

await call("everything", "echo", { message: "é \u{1F600} \ud800 </script>" });
await call("everything", "get-sum", { a: 0.1, b: 1e21 });
await call("everything", "get-tiny-image", {});
await call("everything", "get-annotated-message", { messageType: "error", includeImage: true });
await call("everything", "get-structured-content", { location: "Chicago" });
await call("everything", "get-resource-links", { count: 2 });
await call("everything", "trigger-sampling-request", { prompt: "Say hello" });
await call("everything", "trigger-elicitation-request", {});
await call("everything", "get-roots-list", {});
await call("everything", "trigger-long-running-operation", { duration: 0.3, steps: 3 }, { onprogress() {} });
for (const { params } of wire.filter((message) => message.method === "notifications/progress")) print("progress", { ...params, progressToken: undefined });

await call("memory", "create_entities", { entities: [{ name: "Ada", entityType: "person", observations: ["counts"] }] });
await call("memory", "add_observations", { observations: [{ entityName: "nobody", contents: ["x"] }] });
await call("memory", "read_graph", {});
await call("files", "write_file", { path: `${folder}/a.txt`, content: "one\r\ntwo\n" });
await call("files", "edit_file", { path: `${folder}/a.txt`, edits: [{ oldText: "two", newText: "three" }] });
await call("files", "read_text_file", { path: `${folder}/a.txt` });
await call("files", "read_text_file", { path: `${folder}/missing.txt` });

const document = "demo://resource/static/document/architecture.md";
const template = "demo://resource/dynamic/text/{resourceId}";
await show("resource", everything.readResource({ uri: document }));
await show("resource by template", everything.readResource({ uri: template.replace("{resourceId}", "7") }));
await show("missing resource", everything.readResource({ uri: "demo://resource/none" }));
await show("graph", memory.readResource({ uri: "memory://knowledge-graph" }));
await show("prompt", everything.getPrompt({ name: listed("everything", "args-prompt"), arguments: { city: "Oslo" } }));
await show("bad prompt", everything.getPrompt({ name: listed("everything", "args-prompt"), arguments: {} }));
await show("completion", everything.complete({ ref: { type: "ref/resource", uri: template }, argument: { name: "resourceId", value: "1" } }));
await show("completion in context", everything.complete({
  ref: { type: "ref/prompt", name: listed("everything", "completable-prompt") },
  argument: { name: "name", value: "" },
  context: { arguments: { department: "Sales" } },
}));

if (kind === "modern") {
  await everything.listen({ resourceSubscriptions: [document] });
} else {
  await everything.setLoggingLevel("debug");
  await everything.subscribeResource({ uri: document });
  print("log", (await heard((message) => /Subscribe/.test(message.params?.data))).params);
}
await call("everything", "toggle-subscriber-updates", {});
print("update", (await heard((message) => message.method === "notifications/resources/updated")).params);
await call("everything", "toggle-subscriber-updates", {});

await Promise.all(Object.values(clients).map((client) => client.close()));
