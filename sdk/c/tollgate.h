// tollgate.h: write a tollgate policy in C. It needs no libc. docs/abi.md has the contract.
//
//   TG_DECIDE {
//     return tg_starts_with(tg_string(TG_INPUT, TG("/arguments/branch")), TG("feature/")) ? TG_ALLOW : TG_DENY;
//   }
//
//   clang --target=wasm32 -O2 -nostdlib -mbulk-memory -Wl,--no-entry -o policy.wasm policy.c
//
// Every value is whole, and lives until the run ends. Nothing is freed: each run starts from the memory that init left.
#ifndef TOLLGATE_H
#define TOLLGATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { TG_DENY, TG_REVIEW, TG_ALLOW, TG_PASS } tg_verdict;
typedef enum { TG_ABSENT, TG_NULL, TG_FALSE, TG_TRUE, TG_NUMBER, TG_STRING, TG_ARRAY, TG_OBJECT } tg_kind;

// A place in the input, or in a fact.
typedef int32_t tg_node;
enum { TG_NONE = -1, TG_INPUT, TG_OUTPUT };

// Bytes, with no zero at the end. A string may hold zeros.
typedef struct { const char *data; uint32_t len; } tg_text;
#define TG(literal) ((tg_text){"" literal, sizeof(literal) - 1})

// The text is a string's content in WTF-8, a number as it was sent, or an array or object as JSON.
typedef struct { tg_kind kind; tg_text text; } tg_value;

// Each of these starts a function. TG_EXPORT(decide_NAME) and the like make a named entry.
#define TG_EXPORT(name) __attribute__((export_name(#name))) int32_t tg_export_##name(void)
#define TG_DECIDE TG_EXPORT(decide)   // returns a tg_verdict
#define TG_SCREEN TG_EXPORT(screen)   // returns a tg_verdict
#define TG_PROJECT TG_EXPORT(project) // returns 0
#define TG_INIT TG_EXPORT(init)       // returns 0, or tg_fail(...)

#define TG_IMPORT(name) __attribute__((import_module("tollgate_v1"), import_name(#name)))
TG_IMPORT(get) uint64_t tg_host_get(tg_node, const char *, uint32_t, char *, uint32_t);
TG_IMPORT(first) tg_node tg_host_first(tg_node, const char *, uint32_t);
TG_IMPORT(next) tg_node tg_next(tg_node);
TG_IMPORT(key) uint32_t tg_host_key(tg_node, char *, uint32_t);
TG_IMPORT(ask) tg_node tg_host_ask(const char *, uint32_t, const char *, uint32_t);
TG_IMPORT(put) void tg_host_put(tg_node, const char *, uint32_t, tg_kind, const char *, uint32_t);
TG_IMPORT(keep) void tg_host_keep(tg_node, const char *, uint32_t);
TG_IMPORT(log) void tg_host_log(const char *, uint32_t);

// Memory. A run that needs more than the arena grows memory, which costs the host a new instance.

#ifndef TG_ARENA
#define TG_ARENA (256 << 10)
#endif
__attribute__((weak)) char tg_arena[TG_ARENA];
__attribute__((weak)) char *tg_free = tg_arena;
__attribute__((weak)) uint32_t tg_room = TG_ARENA;

// tg_alloc returns len bytes with no alignment, and traps at the memory limit.
static inline char *tg_alloc(uint32_t len) {
  if (len > tg_room) {
    uint32_t pages = (len >> 16) + 1;
    size_t start = __builtin_wasm_memory_grow(0, pages);
    if (start == SIZE_MAX) __builtin_trap();
    tg_free = (char *)(start << 16), tg_room = pages << 16;
  }
  tg_free += len, tg_room -= len;
  return tg_free - len;
}

static inline tg_text tg_join(tg_text a, tg_text b) {
  char *data = tg_alloc(a.len + b.len);
  __builtin_memcpy(data, a.data, a.len);
  __builtin_memcpy(data + a.len, b.data, b.len);
  return (tg_text){data, a.len + b.len};
}

// Reading. A path is a JSON Pointer from the node.

static inline tg_value tg_get(tg_node node, tg_text path) {
  uint32_t room = tg_room;
  uint64_t found = tg_host_get(node, path.data, path.len, tg_free, room);
  uint32_t len = (uint32_t)found;
  char *data = tg_alloc(len);
  if (len > room) tg_host_get(node, path.data, path.len, data, len);
  return (tg_value){(tg_kind)(found >> 32), {data, len}};
}

static inline tg_kind tg_kind_of(tg_node node, tg_text path) {
  return (tg_kind)(tg_host_get(node, path.data, path.len, NULL, 0) >> 32);
}

// tg_string traps, and so denies, if the value is absent or of another kind. Read an optional one with tg_get.
static inline tg_text tg_string(tg_node node, tg_text path) {
  tg_value value = tg_get(node, path);
  if (value.kind == TG_STRING) return value.text;
  tg_text problem = tg_join(path, TG(" must be a string"));
  tg_host_log(problem.data, problem.len);
  __builtin_trap();
}

// tg_int reports whether the value is a number of at most 18 plain digits, and stores it if so.
static inline bool tg_int(tg_node node, tg_text path, int64_t *out) {
  tg_value value = tg_get(node, path);
  if (value.kind != TG_NUMBER) return false;
  bool negative = value.text.data[0] == '-';
  if (value.text.len - negative > 18) return false;
  int64_t n = 0;
  for (uint32_t i = negative; i < value.text.len; i++) {
    char c = value.text.data[i];
    if (c < '0' || c > '9') return false;
    n = n * 10 + (c - '0');
  }
  *out = negative ? -n : n;
  return true;
}

static inline tg_node tg_first(tg_node node, tg_text path) { return tg_host_first(node, path.data, path.len); }

// TG_EACH loops over the items of an array, or the members' values of an object.
#define TG_EACH(child, node, path) for (tg_node child = tg_first(node, path); child != TG_NONE; child = tg_next(child))

// tg_key is a member's name, and empty for an item.
static inline tg_text tg_key(tg_node node) {
  uint32_t room = tg_room, len = tg_host_key(node, tg_free, room);
  char *data = tg_alloc(len);
  if (len > room) tg_host_key(node, data, len);
  return (tg_text){data, len};
}

static inline tg_node tg_ask(tg_text name, tg_text arg) { return tg_host_ask(name.data, name.len, arg.data, arg.len); }

// Writing: on TG_OUTPUT, or on the input in project and screen.

static inline void tg_put(tg_node node, tg_text path, tg_value value) {
  tg_host_put(node, path.data, path.len, value.kind, value.text.data, value.text.len);
}

static inline void tg_put_string(tg_node node, tg_text path, tg_text text) { tg_put(node, path, (tg_value){TG_STRING, text}); }

static inline void tg_put_int(tg_node node, tg_text path, int64_t n) {
  char digits[20], *end = digits + sizeof digits, *at = end;
  uint64_t rest = n < 0 ? -(uint64_t)n : (uint64_t)n;
  do *--at = (char)('0' + rest % 10); while (rest /= 10);
  if (n < 0) *--at = '-';
  tg_put(node, path, (tg_value){TG_NUMBER, {at, (uint32_t)(end - at)}});
}

static inline void tg_remove(tg_node node, tg_text path) { tg_put(node, path, (tg_value){TG_ABSENT, TG("")}); }
static inline void tg_keep(tg_node node, tg_text path) { tg_host_keep(node, path.data, path.len); }
static inline void tg_log(tg_text text) { tg_host_log(text.data, text.len); }
static inline void tg_reason(tg_text text) { tg_put_string(TG_OUTPUT, TG("/reason"), text); }
static inline void tg_token(tg_text text) { tg_put_string(TG_OUTPUT, TG("/tokens/-"), text); }

// tg_fail is what init returns to refuse its settings.
static inline int32_t tg_fail(tg_text reason) { return tg_reason(reason), 1; }

// Text.

static inline bool tg_starts_with(tg_text text, tg_text prefix) {
  if (text.len < prefix.len) return false;
  uint32_t i = 0;
  for (uint64_t a, b; i + 8 <= prefix.len; i += 8) {
    __builtin_memcpy(&a, text.data + i, 8), __builtin_memcpy(&b, prefix.data + i, 8);
    if (a != b) return false;
  }
  for (; i < prefix.len; i++)
    if (text.data[i] != prefix.data[i]) return false;
  return true;
}

static inline bool tg_equal(tg_text a, tg_text b) { return a.len == b.len && tg_starts_with(a, b); }

// tg_set_verdicts promises, in init, that decide returns only these or TG_DENY with the settings given.
static inline void tg_set_verdicts(const tg_verdict *verdicts, size_t count) {
  const tg_text names[] = {TG(",\"deny\""), TG(",\"review\""), TG(",\"allow\""), TG(",\"pass\"")};
  tg_text list = TG("[\"deny\"");
  for (size_t i = 0; i < count; i++) list = tg_join(list, names[verdicts[i]]);
  tg_put(TG_OUTPUT, TG("/verdicts"), (tg_value){TG_ARRAY, tg_join(list, TG("]"))});
}

// Numbers.

// A number is sign × 0.DIGITS × 10^(point + exponent). The digits start with no zero, and may hold a dot.
typedef struct {
  int sign, exponent_sign;
  const char *digits, *digits_end;
  int64_t point;
  tg_text exponent;
} tg_decimal;

static inline tg_decimal tg_split(tg_text number) {
  const char *at = number.data, *end = at + number.len;
  tg_decimal d = {.sign = 1, .exponent_sign = 1};
  bool fraction = false;
  if (at < end && *at == '-') d.sign = -1, at++;
  for (; at < end && *at != 'e' && *at != 'E'; at++) {
    if (*at == '.') fraction = true;
    else if (!d.digits && *at == '0') d.point -= fraction;
    else d.digits = d.digits ? d.digits : at, d.point += !fraction;
  }
  d.digits_end = at;
  if (!d.digits) d.sign = 0;
  if (at < end) at++;
  if (at < end && (*at == '-' || *at == '+')) d.exponent_sign = *at++ == '-' ? -1 : 1;
  d.exponent = (tg_text){at, (uint32_t)(end - at)};
  return d;
}

static inline int tg_exponent_digit(const tg_decimal *d, uint32_t place) {
  return place > d->exponent.len ? 0 : d->exponent_sign * (d->exponent.data[d->exponent.len - place] - '0');
}

static inline int tg_take_digit(tg_decimal *d) {
  if (d->digits < d->digits_end && *d->digits == '.') d->digits++;
  return d->digits < d->digits_end ? *d->digits++ : '0';
}

// tg_compare orders two JSON numbers exactly, whatever their size: it is -1, 0 or 1.
static inline int tg_compare(tg_text number_a, tg_text number_b) {
  tg_decimal a = tg_split(number_a), b = tg_split(number_b);
  if (a.sign != b.sign) return a.sign < b.sign ? -1 : 1;
  if (a.sign == 0) return 0;
  const int64_t settled = (int64_t)1 << 40; // a gap that no later digit or point can close
  int64_t gap = 0;
  uint32_t place = a.exponent.len > b.exponent.len ? a.exponent.len : b.exponent.len;
  for (; place > 0 && gap < settled && gap > -settled; place--)
    gap = gap * 10 + tg_exponent_digit(&a, place) - tg_exponent_digit(&b, place);
  gap += a.point - b.point;
  while (gap == 0 && (a.digits < a.digits_end || b.digits < b.digits_end)) gap = tg_take_digit(&a) - tg_take_digit(&b);
  return gap == 0 ? 0 : gap < 0 ? -a.sign : a.sign;
}

#endif
