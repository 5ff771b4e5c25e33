// The conformance guest of the C SDK. abi/README.md says what it does.
#include "tollgate.h"

#define HERE TG("")

static tg_text greeting;
static int counter;

static bool tool_is(tg_text name) { return tg_equal(tg_string(TG_INPUT, TG("/tool")), name); }
static tg_text in_arguments(tg_text path) { return tg_join(TG("/arguments"), path); }
static tg_value argument(tg_text path) { return tg_get(TG_INPUT, in_arguments(path)); }

TG_INIT {
  tg_value refuse = tg_get(TG_INPUT, TG("/settings/refuse"));
  if (refuse.kind == TG_STRING) return tg_fail(refuse.text);
  greeting = tg_get(TG_INPUT, TG("/settings/greeting")).text;
  if (tg_kind_of(TG_INPUT, TG("/settings/promise")) != TG_ABSENT) tg_set_verdicts((tg_verdict[]){TG_REVIEW, TG_PASS}, 2);
  return 0;
}

static int32_t output(void) {
  tg_text texts[] = {TG("/reason"), TG("/role"), TG("/fallback")};
  tg_text numbers[] = {TG("/approvers"), TG("/ttl"), TG("/risk")};
  int64_t n;
  for (int i = 0; i < 3; i++) {
    tg_value value = argument(texts[i]);
    if (value.kind != TG_ABSENT) tg_put(TG_OUTPUT, texts[i], value);
    if (tg_int(TG_INPUT, in_arguments(numbers[i]), &n)) tg_put_int(TG_OUTPUT, numbers[i], n);
  }
  TG_EACH(token, TG_INPUT, TG("/arguments/tokens")) tg_token(tg_string(token, HERE));
  return tg_int(TG_INPUT, TG("/arguments/verdict"), &n) ? (int32_t)n : TG_DENY;
}

TG_DECIDE {
  if (tool_is(TG("greet"))) {
    tg_log(greeting);
    tg_reason(greeting);
    return ++counter == 1 ? TG_ALLOW : TG_DENY;
  }
  if (tool_is(TG("compare"))) return TG_REVIEW + tg_compare(argument(TG("/a")).text, argument(TG("/b")).text);
  if (tool_is(TG("fact"))) {
    tg_node fact = tg_ask(argument(TG("/name")).text, argument(TG("/arg")).text);
    tg_reason(tg_string(fact, TG("/real")));
    return tg_kind_of(fact, TG("/exists")) == TG_TRUE ? TG_ALLOW : TG_DENY;
  }
  if (tool_is(TG("output"))) return output();
  __builtin_trap();
}

static void walk(tg_node parent, tg_text path) {
  TG_EACH(node, parent, path) {
    tg_kind kind = tg_kind_of(node, HERE);
    if (kind >= TG_ARRAY) walk(node, HERE);
    else if (kind == TG_STRING) tg_put_string(node, HERE, tg_join(tg_join(tg_key(node), TG("=")), tg_string(node, HERE)));
    else tg_keep(node, HERE);
  }
}

TG_PROJECT {
  if (tool_is(TG("copy"))) {
    tg_value value = tg_get(TG_INPUT, tg_string(TG_INPUT, TG("/settings/at")));
    tg_put_int(TG_INPUT, TG("/arguments/kind"), value.kind);
    tg_put(TG_INPUT, TG("/arguments/copy"), value);
  }
  if (tool_is(TG("edit"))) {
    TG_EACH(at, TG_INPUT, TG("/settings/remove")) tg_remove(TG_INPUT, in_arguments(tg_string(at, HERE)));
    TG_EACH(at, TG_INPUT, TG("/settings/keep")) tg_keep(TG_INPUT, in_arguments(tg_string(at, HERE)));
    TG_EACH(at, TG_INPUT, TG("/settings/mask")) tg_put_string(TG_INPUT, in_arguments(tg_string(at, HERE)), TG("***"));
  }
  if (tool_is(TG("walk"))) walk(TG_INPUT, TG("/arguments"));
  return 0;
}

static bool mask(tg_node parent, tg_text path) {
  bool changed = false;
  TG_EACH(node, parent, path) {
    tg_kind kind = tg_kind_of(node, HERE);
    if (kind >= TG_ARRAY) changed |= mask(node, HERE);
    else if (kind == TG_NULL) tg_remove(node, HERE), changed = true;
    else if (kind == TG_STRING && tg_starts_with(tg_string(node, HERE), TG("secret"))) tg_put_string(node, HERE, TG("***")), changed = true;
  }
  return changed;
}

TG_SCREEN { return mask(TG_INPUT, TG("/result")) ? TG_ALLOW : TG_PASS; }
