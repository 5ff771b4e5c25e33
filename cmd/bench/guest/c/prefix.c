// The measured policy, on the C SDK.
#include "tollgate.h"

static bool climbs(tg_text path) {
  for (uint32_t i = 1; i < path.len; i++)
    if (path.data[i - 1] == '.' && path.data[i] == '.') return true;
  return false;
}

TG_DECIDE {
  tg_text tool = tg_string(TG_INPUT, TG("/tool"));
  if (!tg_equal(tool, TG("read_file")) && !tg_equal(tool, TG("write_file")))
    return tg_reason(TG("only reads and writes are allowed")), TG_DENY;
  tg_text path = tg_string(TG_INPUT, TG("/arguments/path"));
  if (!tg_starts_with(path, TG("/srv/project/")) || climbs(path))
    return tg_reason(TG("the path must be in /srv/project")), TG_DENY;
  return TG_ALLOW;
}
