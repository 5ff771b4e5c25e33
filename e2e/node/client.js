// An agent on the official SDK: node client.js TOLLGATE CONFIG FOLDER. Its write returns once a reviewer approves it.
import assert from "node:assert/strict";
import { join } from "node:path";
import process from "node:process";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";

const [tollgate, config, served] = process.argv.slice(2);
const notes = join(served, "project", "notes.txt");

const client = new Client({ name: "typescript agent", version: "1" });
await client.connect(new StdioClientTransport({ command: tollgate, args: ["serve", "-c", config] }));

/**
 * @param {string} name
 * @param {Record<string, unknown>} args
 */
async function call(name, args) {
  return CallToolResultSchema.parse(await client.callTool({ name, arguments: args }));
}

try {
  // From here on the SDK holds each result against its tool's output schema.
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name).sort(), ["read_text_file", "tollgate_resume", "write_file"]);
  assert.ok(tools.every((tool) => tool.outputSchema || tool.name === "tollgate_resume"));

  assert.deepEqual((await call("read_text_file", { path: notes })).structuredContent, { content: "Ship on Friday." });
  assert.ok(!(await call("write_file", { path: notes, content: "Ship on Monday." })).isError);

  for (const path of [join(served, "private.txt"), `${served}/project/../private.txt`]) {
    const denial = await call("read_text_file", { path });
    const decision = /** @type {{verdict: string} | undefined} */ (denial._meta?.["tollgate/decision"]);
    assert.deepEqual([denial.isError, decision?.verdict, denial.structuredContent], [true, "deny", undefined]);
  }

  assert.deepEqual((await call("read_text_file", { path: notes })).structuredContent, { content: "Ship on Monday." });
} finally {
  await client.close();
}
