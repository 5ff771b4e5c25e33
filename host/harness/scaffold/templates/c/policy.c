// This policy lets an agent push to its own branches.
#include "tollgate.h"

static tg_text prefix;

// Runs once, at load.
TG_INIT {
  tg_value setting = tg_get(TG_INPUT, TG("/settings/prefix"));
  if (setting.kind != TG_STRING || setting.text.len == 0) return tg_fail(TG("set prefix to a text such as \"agent/\""));
  prefix = setting.text;
  return 0;
}

static tg_verdict because(tg_verdict verdict, tg_text reason) {
  tg_reason(reason);
  return verdict;
}

// Judges each call.
TG_DECIDE {
  tg_value branch = tg_get(TG_INPUT, TG("/arguments/branch"));
  if (branch.kind != TG_STRING) return because(TG_DENY, TG("branch must be a string"));
  if (!tg_starts_with(branch.text, prefix)) return because(TG_DENY, tg_join(TG("branch must start with "), prefix));
  tg_kind force = tg_kind_of(TG_INPUT, TG("/arguments/force"));
  if (force != TG_ABSENT && force != TG_FALSE) return because(TG_REVIEW, TG("a forced push can lose work"));
  return TG_ALLOW;
}

// Picks the arguments that the audit log may keep.
TG_PROJECT {
  tg_keep(TG_INPUT, TG("/arguments/branch"));
  return 0;
}
