// Entries for what the vectors leave out. sdk/sdk_test.go says what each must do.

import { arg, because, Decimal, Kind, Verdict } from "./tollgate";

export function decide_prefix(): Verdict {
  const path = arg("/path").string();
  return path !== null && path.startsWith("/srv/project/") ? Verdict.Allow : Verdict.Deny;
}

export function decide_large(): Verdict {
  const pages = memory.size();
  const text = arg("/v").string()!;
  return because(Verdict.Pass, `${text.length} ${text.slice(-3)} grew=${memory.size() > pages}`);
}

export function decide_panic(): Verdict {
  throw new Error(`boom ${arg("/v").read()}`);
}

export function decide_slashless(): Verdict {
  return arg("v").exists ? Verdict.Deny : Verdict.Allow;
}

export function decide_reads(): Verdict {
  const v = arg("/v");
  const text = v.string();
  const decimal = v.decimal();
  const items = v.items();
  const members = v.members();
  let reads = "";
  if (text !== null) reads += `string=${String.UTF8.byteLength(text)};`;
  if (v.kind === Kind.True || v.kind === Kind.False) reads += `bool=${v.kind === Kind.True};`;
  if (decimal !== null) reads += `number=${decimal.text};`;
  if (decimal !== null && decimal.isInt) reads += `int=${decimal.toInt()};`;
  if (items !== null) reads += `items=${items.length};`;
  if (members !== null) reads += `members=${members.length};`;
  return because(Verdict.Pass, reads);
}

export function decide_parse(): Verdict {
  return Decimal.parse(arg("/v").string()!) === null ? Verdict.Deny : Verdict.Allow;
}

export function decide_build(): Verdict {
  const items = arg("/v").items()!;
  const joined = items.map<string>((item) => item.string()!).join("");
  let sum = joined.length as u64;
  for (let i = 0; i < joined.length; i++) sum += joined.charCodeAt(i);
  return because(Verdict.Pass, sum.toString());
}
