// A policy with all three roles. It has a hole on purpose: an amount that is no number is allowed.
//
//   clang --target=wasm32 -O0 -nostdlib -mbulk-memory -Wl,--no-entry -I ../../../sdk/c -o refund.wasm refund.c
#include "tollgate.h"

static int64_t limit = 100;

TG_INIT {
  tg_int(TG_INPUT, TG("/settings/limit"), &limit);
  return limit < 0 ? tg_fail(TG("limit is negative")) : 0;
}

static tg_verdict judge_refund(void) {
  int64_t amount = 0;
  tg_int(TG_INPUT, TG("/arguments/amount"), &amount);
  if (amount <= limit) return TG_ALLOW;
  tg_reason(TG("over the limit"));
  tg_put_string(TG_OUTPUT, TG("/role"), TG("finance"));
  return amount <= 10 * limit ? TG_REVIEW : TG_DENY;
}

static void crash(void) {
  tg_log(tg_string(TG_INPUT, TG("/arguments/words")));
  __builtin_trap();
}

// The tool "show" gives the part of the input at /arguments/at as its reason.
TG_DECIDE {
  tg_text tool = tg_string(TG_INPUT, TG("/tool"));
  if (tg_equal(tool, TG("crash"))) crash();
  if (tg_equal(tool, TG("show"))) tg_reason(tg_get(TG_INPUT, tg_string(TG_INPUT, TG("/arguments/at"))).text);
  return tg_equal(tool, TG("refund")) ? judge_refund() : TG_PASS;
}

TG_PROJECT { return tg_keep(TG_INPUT, TG("/arguments/amount")), 0; }

TG_SCREEN {
  if (tg_kind_of(TG_INPUT, TG("/result/key"))) return tg_reason(TG("it holds a key")), TG_DENY;
  if (tg_kind_of(TG_INPUT, TG("/result/card"))) tg_put_string(TG_INPUT, TG("/result/card"), TG("****"));
  return TG_PASS;
}
