// The refunds policy, with the C SDK.
#include "tollgate.h"

static tg_value limit, cap, role;

TG_INIT {
  limit = tg_get(TG_INPUT, TG("/settings/limit"));
  cap = tg_get(TG_INPUT, TG("/settings/cap"));
  role = tg_get(TG_INPUT, TG("/settings/role"));
  tg_kind currencies = tg_kind_of(TG_INPUT, TG("/settings/currencies"));
  if (limit.kind == TG_NUMBER && cap.kind == TG_NUMBER && role.kind == TG_STRING && currencies == TG_ARRAY) return 0;
  return tg_fail(TG("set limit and cap to numbers, role to a string and currencies to a list"));
}

static bool is_listed(tg_value currency) {
  TG_EACH(node, TG_INPUT, TG("/settings/currencies")) {
    tg_value listed = tg_get(node, TG(""));
    if (currency.kind == TG_STRING && listed.kind == TG_STRING && tg_equal(currency.text, listed.text)) return true;
  }
  return false;
}

static tg_verdict deny(tg_text reason) {
  tg_reason(reason);
  return TG_DENY;
}

TG_DECIDE {
  tg_value amount = tg_get(TG_INPUT, TG("/arguments/amount"));
  if (amount.kind != TG_NUMBER || tg_compare(amount.text, TG("0")) <= 0) return deny(TG("amount must be a number above 0"));
  if (!is_listed(tg_get(TG_INPUT, TG("/arguments/currency")))) return deny(TG("currency is not on the list"));
  if (tg_compare(amount.text, cap.text) > 0) return deny(TG("amount is over the cap"));
  if (tg_compare(amount.text, limit.text) <= 0) return TG_ALLOW;
  tg_put(TG_OUTPUT, TG("/role"), role);
  tg_reason(TG("amount is over the limit"));
  return TG_REVIEW;
}

TG_PROJECT {
  tg_keep(TG_INPUT, TG("/arguments/order"));
  tg_keep(TG_INPUT, TG("/arguments/amount"));
  tg_keep(TG_INPUT, TG("/arguments/currency"));
  return 0;
}
