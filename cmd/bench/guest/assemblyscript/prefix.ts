// The measured policy, on the AssemblyScript SDK.

import { arg, because, input, Verdict } from "../../../../sdk/assemblyscript/tollgate";

export function decide(): Verdict {
  const tool = input("/tool").string();
  if (tool !== "read_file" && tool !== "write_file") return because(Verdict.Deny, "only reads and writes are allowed");
  const path = arg("/path").string();
  if (path === null || !path.startsWith("/srv/project/") || path.includes("..")) {
    return because(Verdict.Deny, "the path must be in /srv/project");
  }
  return Verdict.Allow;
}
