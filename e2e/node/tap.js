// Runs a server and records every byte that is sent to it: node tap.js RECORD SERVER.js [ARGUMENT…]
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import process from "node:process";

const [record, ...command] = process.argv.slice(2);
const server = spawn(process.execPath, command, { stdio: ["pipe", "inherit", "inherit"] });
process.stdin.on("data", (chunk) => appendFileSync(record, chunk)).pipe(server.stdin);
server.on("exit", (status) => process.exit(status ?? 1));
