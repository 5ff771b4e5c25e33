// One entry for each behaviour that the engine's tests need.
#include "tollgate.h"

#define HERE TG("")

static int32_t number(tg_text path) {
  int64_t n = 0;
  tg_int(TG_INPUT, path, &n);
  return (int32_t)n;
}

static tg_text root;

TG_EXPORT(init_prefix) { return root = tg_string(TG_INPUT, TG("/settings/root")), 0; }

TG_EXPORT(decide_prefix) {
  if (tg_starts_with(tg_string(TG_INPUT, TG("/arguments/path")), root)) return TG_ALLOW;
  tg_reason(TG("outside the root"));
  return TG_DENY;
}

static volatile int depth;
__attribute__((noinline)) static void recurse(void) { depth++, recurse(), depth--; }

// misbehave does what /arguments/do or /settings/do says, and leaves a mark that must not outlast the run.
static int32_t misbehave(tg_text what) {
  if (depth++) return TG_DENY;
  if (tg_equal(what, TG("loop"))) for (;;) depth++;
  if (tg_equal(what, TG("signal and loop"))) for (tg_ask(TG("signal"), HERE);;) depth++;
  if (tg_equal(what, TG("loop on the host"))) for (;;) tg_kind_of(TG_INPUT, TG("/arguments/none"));
  if (tg_equal(what, TG("recurse"))) recurse();
  if (tg_equal(what, TG("hog"))) for (;;) *tg_alloc(1 << 20) = 1;
  if (tg_equal(what, TG("grow"))) __builtin_memset(tg_alloc(4 << 20), 1, 4 << 20);
  if (tg_equal(what, TG("signal"))) tg_ask(TG("signal"), HERE);
  if (tg_equal(what, TG("trap"))) tg_log(TG("last words")), __builtin_trap();
  if (tg_equal(what, TG("stray"))) *(volatile char *)0xfffffff0 = 1;
  if (tg_equal(what, TG("nonsense"))) return -1;
  if (tg_equal(what, TG("chatter"))) for (int i = 0; i < 10000; i++) tg_log(tg_string(TG_INPUT, i % 2 ? TG("/tool") : TG("/kind")));
  return TG_ALLOW;
}

TG_EXPORT(init_bad) {
  int32_t status = misbehave(tg_get(TG_INPUT, TG("/settings/do")).text) - TG_ALLOW;
  return depth = 0, status;
}
TG_EXPORT(decide_bad) { return misbehave(tg_get(TG_INPUT, TG("/arguments/do")).text); }
TG_EXPORT(project_bad) { return misbehave(tg_get(TG_INPUT, TG("/arguments/do")).text); }

// The entry raw calls one import with the integers in /settings/with.
TG_EXPORT(decide_raw) {
  tg_text name = tg_string(TG_INPUT, TG("/settings/call"));
  int32_t a = number(TG("/settings/with/0")), b = number(TG("/settings/with/1")), c = number(TG("/settings/with/2")),
          d = number(TG("/settings/with/3")), e = number(TG("/settings/with/4")), f = number(TG("/settings/with/5"));
  if (tg_equal(name, TG("get"))) tg_host_get(a, (char *)b, c, (char *)d, e);
  if (tg_equal(name, TG("first"))) tg_host_first(a, (char *)b, c);
  if (tg_equal(name, TG("next"))) tg_next(a);
  if (tg_equal(name, TG("key"))) tg_host_key(a, (char *)b, c);
  if (tg_equal(name, TG("ask"))) tg_host_ask((char *)a, b, (char *)c, d);
  if (tg_equal(name, TG("put"))) tg_host_put(a, (char *)b, c, d, (char *)e, f);
  if (tg_equal(name, TG("keep"))) tg_host_keep(a, (char *)b, c);
  if (tg_equal(name, TG("log"))) tg_host_log((char *)a, b);
  return TG_ALLOW;
}

// list logs the key and text of each child.
static void list(tg_node parent, tg_text path) {
  TG_EACH(child, parent, path) tg_log(tg_join(tg_join(tg_key(child), TG("=")), tg_get(child, HERE).text));
}

// The entry script follows the steps in /definition/steps, each [verb, pointer, kind, text].
static int32_t script(void) {
  TG_EACH(step, TG_INPUT, TG("/definition/steps")) {
    tg_text verb = tg_string(step, TG("/0")), path = tg_get(step, TG("/1")).text;
    int64_t kind = 0;
    tg_int(step, TG("/2"), &kind);
    tg_value value = {(tg_kind)kind, tg_get(step, TG("/3")).text};
    if (tg_equal(verb, TG("get"))) tg_log(tg_get(TG_INPUT, path).text);
    if (tg_equal(verb, TG("list"))) list(TG_INPUT, path);
    if (tg_equal(verb, TG("ask"))) list(tg_ask(TG("echo"), path), HERE);
    if (tg_equal(verb, TG("keep"))) tg_keep(TG_INPUT, path);
    if (tg_equal(verb, TG("put"))) tg_put(TG_INPUT, path, value);
    if (tg_equal(verb, TG("out"))) tg_put(TG_OUTPUT, path, value);
    if (tg_equal(verb, TG("flood"))) for (;;) tg_put(kind ? TG_OUTPUT : TG_INPUT, path, (tg_value){TG_STRING, value.text});
  }
  return 0;
}

TG_EXPORT(decide_script) { return script(); }
TG_EXPORT(project_script) { return script(); }
TG_EXPORT(screen_script) { return script(); }

// The entry early gives as its reason the whole input that init saw, and a setting through a node from then.
static tg_text seen;
static tg_node setting;
TG_EXPORT(init_early) { return seen = tg_get(TG_INPUT, HERE).text, setting = tg_first(TG_INPUT, TG("/settings")), 0; }
TG_EXPORT(decide_early) { return tg_reason(tg_join(seen, tg_string(setting, HERE))), TG_PASS; }
