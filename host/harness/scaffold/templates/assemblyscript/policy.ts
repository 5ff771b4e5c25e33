// This policy lets an agent push to its own branches.

import { arg, because, fail, Kind, Status, setting, Verdict } from "./tollgate";

let prefix = "";

/** Runs once, at load. */
export function init(): Status {
  const text = setting("/prefix").string();
  if (text === null || text === "") return fail('set prefix to a text such as "agent/"');
  prefix = text;
  return Status.Ok;
}

/** Judges each call. */
export function decide(): Verdict {
  const branch = arg("/branch").string();
  if (branch === null) return because(Verdict.Deny, "branch must be a string");
  if (!branch.startsWith(prefix)) return because(Verdict.Deny, `branch must start with ${prefix}`);
  const force = arg("/force").kind;
  if (force !== Kind.Absent && force !== Kind.False) return because(Verdict.Review, "a forced push can lose work");
  return Verdict.Allow;
}

/** Picks the arguments that the audit log may keep. */
export function project(): Status {
  arg("/branch").keep();
  return Status.Ok;
}
