// The AssemblyScript SDK for tollgate policies. A policy is one exported function:
//
//   import { arg, because, Verdict } from "./tollgate";
//
//   export function decide(): Verdict {
//     const path = arg("/path").string();
//     if (path !== null && path.endsWith(".md")) return Verdict.Allow;
//     return because(Verdict.Deny, "only Markdown files may be opened");
//   }
//
//   asc policy.ts -O --runtime stub --use abort=tollgate/index/abort -o policy.wasm
//
// A module exports any of these. For several entries, export decide_NAME, init_NAME and so on.
//
//   decide(): Verdict   judges a call
//   screen(): Verdict   judges or edits its result
//   project(): Status   picks what may leave the gateway, with keep
//   init(): Status      checks each setting, once, at load
//
// A read gives the whole value, or null for another type: never a part, never a conversion. Compare with null,
// since an empty string is falsy too. A throw denies the call. Variables that init sets last, and all else is undone
// after each call. The stub runtime frees nothing within a call: to walk millions of values, use --runtime incremental.

import * as host from "./tollgate_v1";
import { Kind, Value } from "./value";

export { Decimal } from "./decimal";
export { Kind, Value };

const INPUT = 0;
const OUTPUT = 1;

/** The answer of decide or screen. Review holds the call for a person, and Pass leaves it to other rules. */
export enum Verdict {
  Deny,
  Review,
  Allow,
  Pass,
}

/** The answer of init or project. */
export enum Status {
  Ok,
  Failed,
}

/** Sets the reason that the agent and the reviewer read. A reason over 16 KiB is a fault. */
export function because(verdict: Verdict, reason: string): Verdict {
  output("/reason").setString(reason);
  return verdict;
}

/** Return this to refuse the settings in init, or the call in project. */
export function fail(reason: string): Status {
  output("/reason").setString(reason);
  return Status.Failed;
}

/** Returns the value at a JSON Pointer in the whole input, such as "/tool" or "/principal/name". */
export function input(pointer: string): Value {
  return new Value(INPUT, pointer);
}

/** Returns the value at a JSON Pointer in the call's arguments. arg("") is all of them. */
export function arg(pointer: string): Value {
  return input("/arguments").get(pointer);
}

/** Returns the value at a JSON Pointer in the rule's settings. */
export function setting(pointer: string): Value {
  return input("/settings").get(pointer);
}

/** Returns the value at a JSON Pointer in the result that is being screened. */
export function result(pointer: string): Value {
  return input("/result").get(pointer);
}

function output(pointer: string): Value {
  return new Value(OUTPUT, pointer);
}

/** Returns a fact from the host, such as "path". Asking for one that the plugin was not granted is a fault. */
export function ask(fact: string, argument: string): Value {
  const name = String.UTF8.encode(fact);
  const text = String.UTF8.encode(argument);
  return new Value(host.ask(name, name.byteLength, text, text.byteLength), "");
}

/**
 * Promises, in init, that decide returns only these or deny with the settings given.
 * The gateway can then hide a tool that no rule could let through. To break the promise is a fault.
 */
export function setVerdicts(verdicts: Verdict[]): void {
  const names = ["deny", "review", "allow", "pass"];
  let list = '["deny"';
  for (let i = 0; i < verdicts.length; i++) list += `,"${names[verdicts[i]]}"`;
  output("/verdicts").set(Kind.Array, `${list}]`);
}

/** Asks that a review be done by someone with this role. */
export function setRole(role: string): void {
  output("/role").setString(role);
}

/** Asks that a review be approved by this many people. */
export function setApprovers(count: i64): void {
  output("/approvers").setInt(count);
}

/** Limits how long a review stays open. */
export function setTtl(seconds: i64): void {
  output("/ttl").setInt(seconds);
}

/** Scores the call with a number, a string or an object, whose text is as for Value.set. */
export function setRisk(kind: Kind, text: string): void {
  output("/risk").set(kind, text);
}

/** Tells the agent what to do instead, with a string or an object, whose text is as for Value.set. */
export function setFallback(kind: Kind, text: string): void {
  output("/fallback").set(kind, text);
}

/** Tags the call, for rules with triggers. */
export function addToken(token: string): void {
  output("/tokens/-").setString(token);
}

/** Writes one line for `tollgate eval` and `tollgate test` to show. */
export function log(line: string): void {
  const text = String.UTF8.encode(line);
  host.log(text, text.byteLength);
}

/** Stands in for the compiler's own abort, so that the message of a throw or a failed assert reaches the log. */
export function abort(message: string | null, file: string | null, line: u32, column: u32): void {
  log(`${message === null ? "aborted" : message} at ${file === null ? "?" : file}:${line}:${column}`);
  unreachable();
}
