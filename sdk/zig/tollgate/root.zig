//! The Zig SDK for tollgate policies. A policy is one public function:
//!
//!     const tg = @import("tollgate");
//!     pub const panic = tg.panic;
//!     comptime {
//!         tg.exportEntries(@This());
//!     }
//!
//!     pub fn decide() !tg.Verdict {
//!         if (std.mem.endsWith(u8, try tg.arg("/path").string(), ".md")) return .allow;
//!         return tg.because(.deny, "only Markdown files may be opened");
//!     }
//!
//! A read gives the whole value or `error.WrongType`: never a part, never a conversion. An error or a panic denies
//! the call. Variables that `init` sets last, and all else is undone after each call.

const std = @import("std");
const arena = @import("arena.zig");
const host = @import("host.zig");

pub const Value = @import("Value.zig");
pub const Kind = Value.Kind;
pub const Number = @import("Number.zig");

/// Memory for the rest of the run. Nothing needs to be freed.
pub const allocator = arena.allocator;

/// The answer of `decide` or `screen`. `review` holds the call for a person, and `pass` leaves it to other rules.
pub const Verdict = enum(i32) { deny, review, allow, pass, _ };

/// Declare this in the root file, so that a panic's message reaches the log.
pub const panic = std.debug.FullPanic(logAndTrap);

fn logAndTrap(message: []const u8, _: ?usize) noreturn {
    log(message);
    @trap();
}

/// Exports the public functions of the root file that have these names, or `decide_NAME`, `init_NAME` and so on.
///
///     decide   fn () !Verdict   judges a call
///     screen   fn () !Verdict   judges or edits its `result`
///     project  fn () !void      picks what may leave the gateway, with `keep`
///     init     fn () !void      checks each `setting`, once, at load
pub fn exportEntries(comptime root: type) void {
    if (!@hasDecl(root, "panic")) @compileError("add `pub const panic = tg.panic;`, or a panic would say nothing");
    const roles = .{ .decide = Verdict, .screen = Verdict, .project = void, .init = void };
    for (std.meta.declarations(root)) |decl| {
        const role = std.mem.sliceTo(decl.name, '_');
        if (@hasField(@TypeOf(roles), role))
            @export(&Entry(@field(roles, role), @field(root, decl.name)).run, .{ .name = decl.name });
    }
    @export(&arena.open, .{ .name = "_initialize" });
}

fn Entry(comptime Answer: type, comptime function: anytype) type {
    return struct {
        fn run() callconv(.c) i32 {
            const answer = @as(anyerror!Answer, function()) catch |err| {
                explain(err);
                return if (Answer == void) 1 else @intFromEnum(Verdict.deny);
            };
            return if (Answer == void) 0 else @intFromEnum(answer);
        }
    };
}

noinline fn explain(err: anyerror) void {
    if (err == error.Refused) return;
    output("/reason").setString(if (err == error.WrongType) Value.lastMismatch() else @errorName(err));
}

/// Sets the reason that the agent and the reviewer read. A reason over 16 KiB is a fault.
pub fn because(verdict: Verdict, reason: []const u8) Verdict {
    output("/reason").setString(reason);
    return verdict;
}

/// Return this to refuse the settings in `init`, or the call anywhere else.
pub fn refuse(reason: []const u8) error{Refused} {
    output("/reason").setString(reason);
    return error.Refused;
}

/// Returns the value at a JSON Pointer in the whole input, such as "/tool" or "/principal/name".
pub fn input(pointer: []const u8) Value {
    return .{ .node = host.input, .pointer = pointer };
}

/// Returns the value at a JSON Pointer in the call's arguments. For one known only at run time, use `arg("").get`.
pub fn arg(comptime pointer: []const u8) Value {
    return below("/arguments", pointer);
}

/// Returns the value at a JSON Pointer in the rule's settings.
pub fn setting(comptime pointer: []const u8) Value {
    return below("/settings", pointer);
}

/// Returns the value at a JSON Pointer in the result that is being screened.
pub fn result(comptime pointer: []const u8) Value {
    return below("/result", pointer);
}

fn below(comptime part: []const u8, comptime pointer: []const u8) Value {
    if (pointer.len > 0 and pointer[0] != '/') @compileError("the pointer " ++ pointer ++ " must start with /");
    return input(part ++ pointer);
}

fn output(pointer: []const u8) Value {
    return .{ .node = host.output, .pointer = pointer };
}

/// Returns a fact from the host, such as "path". Asking for one that the plugin was not granted is a fault.
pub fn ask(fact: []const u8, argument: []const u8) Value {
    return .{ .node = host.ask(host.address(fact), fact.len, host.address(argument), argument.len) };
}

/// Promises, in init, that decide returns only these or deny with the settings given.
/// The gateway can then hide a tool that no rule could let through. To break the promise is a fault.
pub fn setVerdicts(verdicts: []const Verdict) void {
    var names: []const u8 = "";
    for (verdicts) |verdict| names = format("{s},\"{t}\"", .{ names, verdict });
    output("/verdicts").set(.array, format("[\"deny\"{s}]", .{names}));
}

/// Asks that a review be done by someone with this role.
pub fn setRole(role: []const u8) void {
    output("/role").setString(role);
}

/// Asks that a review be approved by this many people.
pub fn setApprovers(count: u32) void {
    output("/approvers").setInt(count);
}

/// Limits how long a review stays open.
pub fn setTtl(seconds: u32) void {
    output("/ttl").setInt(seconds);
}

/// Scores the call with a number, a string or an object, whose text is as for `Value.set`.
pub fn setRisk(kind: Kind, text: []const u8) void {
    output("/risk").set(kind, text);
}

/// Tells the agent what to do instead, with a string or an object, whose text is as for `Value.set`.
pub fn setFallback(kind: Kind, text: []const u8) void {
    output("/fallback").set(kind, text);
}

/// Tags the call, for rules with triggers.
pub fn addToken(token: []const u8) void {
    output("/tokens/-").setString(token);
}

/// Writes one line for `tollgate eval` and `tollgate test` to show.
pub fn log(line: []const u8) void {
    host.log(host.address(line), line.len);
}

/// Formats a text that lasts for the rest of the run.
pub fn format(comptime template: []const u8, args: anytype) []const u8 {
    return std.fmt.allocPrint(allocator, template, args) catch @panic("out of memory");
}
