// The conformance guest of the AssemblyScript SDK. abi/README.md says what it does.

import * as tg from "./tollgate";
import { arg, Decimal, Kind, Status, setting, Value, Verdict } from "./tollgate";

let greeting = "";
let counter = 0;
let changed = false;

function decimal(pointer: string): Decimal {
  return arg(pointer).decimal()!;
}

function listed(list: Value): Value[] {
  return list.exists ? list.items()! : [];
}

export function init(): Status {
  const refusal = setting("/refuse").string();
  if (refusal !== null) return tg.fail(refusal);
  greeting = setting("/greeting").read();
  if (setting("/promise").kind !== Kind.Absent) tg.setVerdicts([Verdict.Review, Verdict.Pass]);
  return Status.Ok;
}

export function decide(): Verdict {
  const tool = tg.input("/tool");
  if (tool.is("greet")) {
    tg.log(greeting);
    return tg.because(++counter === 1 ? Verdict.Allow : Verdict.Deny, greeting);
  }
  if (tool.is("compare")) return Verdict.Review + decimal("/a").compare(decimal("/b"));
  if (tool.is("fact")) {
    const fact = tg.ask(arg("/name").string()!, arg("/arg").string()!);
    return tg.because(fact.get("/exists").kind === Kind.True ? Verdict.Allow : Verdict.Deny, fact.get("/real").read());
  }
  if (!tool.is("output")) throw new Error("no such tool");
  if (arg("/reason").exists) tg.because(Verdict.Pass, arg("/reason").string()!);
  if (arg("/role").exists) tg.setRole(arg("/role").string()!);
  if (arg("/approvers").exists) tg.setApprovers(decimal("/approvers").toInt());
  if (arg("/ttl").exists) tg.setTtl(decimal("/ttl").toInt());
  if (arg("/risk").exists) tg.setRisk(Kind.Number, arg("/risk").read());
  if (arg("/fallback").exists) tg.setFallback(Kind.Object, arg("/fallback").read());
  listed(arg("/tokens")).forEach((token) => {
    tg.addToken(token.string()!);
  });
  return decimal("/verdict").toInt() as Verdict;
}

function edit(list: string, change: (value: Value) => void): void {
  const pointers = listed(setting(list));
  for (let i = 0; i < pointers.length; i++) change(arg(pointers[i].string()!));
}

export function project(): Status {
  const tool = tg.input("/tool");
  if (tool.is("copy")) {
    const value = tg.input(setting("/at").string()!);
    arg("/kind").setInt(value.kind);
    arg("/copy").set(value.kind, value.read());
  }
  if (tool.is("edit")) {
    edit("/remove", (value) => value.remove());
    edit("/keep", (value) => value.keep());
    edit("/mask", (value) => value.setString("***"));
  }
  if (tool.is("walk")) {
    arg("").walk((value, kind) => {
      if (kind === Kind.String) value.setString(`${value.key}=${value.read()}`);
      else if (kind !== Kind.Array && kind !== Kind.Object) value.keep();
    });
  }
  return Status.Ok;
}

export function screen(): Verdict {
  tg.result("").walk((value, kind) => {
    if (kind === Kind.Null) value.remove();
    else if (kind === Kind.String && value.read().startsWith("secret")) value.setString("***");
    else return;
    changed = true;
  });
  return changed ? Verdict.Allow : Verdict.Pass;
}
