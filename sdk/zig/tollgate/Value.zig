//! A place in the input or in a fact. Nothing is copied until it is read, and what is read lasts for the whole run.

const std = @import("std");
const arena = @import("arena.zig");
const host = @import("host.zig");
const Number = @import("Number.zig");
const Value = @This();

node: i32,
pointer: []const u8 = "",

pub const Kind = enum(u32) { absent, null, false, true, number, string, array, object };
pub const Error = error{WrongType};

/// Returns the value at a JSON Pointer from here.
pub fn get(value: Value, pointer: []const u8) Value {
    if (pointer.len > 0 and pointer[0] != '/') @panic(join(&.{ "the pointer ", pointer, " must start with /" }));
    return .{ .node = value.node, .pointer = if (value.pointer.len == 0) pointer else join(&.{ value.pointer, pointer }) };
}

/// Returns the type, and copies nothing.
pub fn kind(value: Value) Kind {
    return value.fetch(arena.spare()[0..0]).kind;
}

/// Returns the value unless it is absent.
pub fn optional(value: Value) ?Value {
    return if (value.kind() == .absent) null else value;
}

/// Reads a string as WTF-8, in which a lone surrogate has the three bytes of its code point. `std.unicode.Wtf8View` decodes it.
pub inline fn string(value: Value) Error![]const u8 {
    return value.textOf(.string) orelse value.mustBe("a string");
}

/// Reports whether the value is exactly this string.
pub fn is(value: Value, text: []const u8) bool {
    return std.mem.eql(u8, value.textOf(.string) orelse return false, text);
}

/// Reads true or false.
pub fn boolean(value: Value) Error!bool {
    return switch (value.kind()) {
        .true => true,
        .false => false,
        else => value.mustBe("true or false"),
    };
}

/// Reads a number, exactly.
pub fn number(value: Value) Error!Number {
    return .{ .text = value.textOf(.number) orelse return value.mustBe("a number") };
}

/// Reads a whole number that fits, however it is written: 100, 100.0 or 1e2.
pub fn int(value: Value) Error!i64 {
    return (try value.number()).toInt() orelse value.mustBe("a whole number of 64 bits");
}

/// Reads a value of any type, with its text: a string's WTF-8, a number's digits, or the JSON of an array or object.
pub fn read(value: Value) struct { Kind, []const u8 } {
    const found = value.kind();
    return .{ found, value.textOf(found).? };
}

/// Returns the items of an array.
pub fn items(value: Value) Error!Iterator {
    return if (value.kind() == .array) value.children() else value.mustBe("an array");
}

/// Returns the values of an object's members, each of which has a `key`.
pub fn members(value: Value) Error!Iterator {
    return if (value.kind() == .object) value.children() else value.mustBe("an object");
}

pub const Iterator = struct {
    node: i32,

    pub fn next(iterator: *Iterator) ?Value {
        const node = iterator.node;
        if (node < 0) return null;
        iterator.node = host.next(node);
        return .{ .node = node };
    }
};

/// Calls `visit(context, value, kind)` for this value and every value inside it, in the order of the text.
pub fn walk(value: Value, context: anytype, comptime visit: anytype) anyerror!void {
    const found = value.kind();
    if (found != .absent) try @as(anyerror!void, visit(context, value, found));
    if (found != .array and found != .object) return;
    var inside = value.children();
    while (inside.next()) |child| try child.walk(context, visit);
}

/// Returns the name, in WTF-8, of a member that `members` or `walk` found. Any other value has none.
pub fn key(value: Value) []const u8 {
    if (value.pointer.len > 0) return "";
    const spare = arena.spare();
    const name = arena.take(host.key(value.node, spare.ptr, spare.len));
    if (name.len > spare.len) _ = host.key(value.node, name.ptr, name.len);
    return name;
}

/// Copies an argument into the projection.
pub fn keep(value: Value) void {
    host.keep(value.node, host.address(value.pointer), value.pointer.len);
}

/// Puts a stand-in in the projection or the screened result. Reads still see the original, and so does the server.
/// The value may be a member that does not exist yet. The text is as `read` returns it.
pub fn set(value: Value, new_kind: Kind, text: []const u8) void {
    host.put(value.node, host.address(value.pointer), value.pointer.len, @intFromEnum(new_kind), host.address(text), text.len);
}

/// `set` for a string.
pub fn setString(value: Value, text: []const u8) void {
    value.set(.string, text);
}

/// `set` for a whole number.
pub fn setInt(value: Value, whole: i64) void {
    var digits: [20]u8 = undefined;
    value.set(.number, digits[0..std.fmt.printInt(&digits, whole, 10, .lower, .{})]);
}

/// Leaves the value out of the projection or the screened result.
pub fn remove(value: Value) void {
    value.set(.absent, "");
}

// An error carries nothing, so its details wait here. The pointer is not kept: it may lie in a frame that has ended.
var mismatch: struct { pointer: [128]u8 = @splat(0), len: usize = 0, what: []const u8 = "" } = .{};

/// Describes the latest `error.WrongType`.
pub fn lastMismatch() []const u8 {
    return join(&.{ if (mismatch.len == 0) "a value" else mismatch.pointer[0..mismatch.len], " must be ", mismatch.what });
}

noinline fn mustBe(value: Value, what: []const u8) Error {
    mismatch.what = what;
    mismatch.len = if (value.pointer.len > mismatch.pointer.len) 0 else value.pointer.len;
    @memcpy(mismatch.pointer[0..mismatch.len], value.pointer.ptr);
    return error.WrongType;
}

fn children(value: Value) Iterator {
    return .{ .node = host.first(value.node, host.address(value.pointer), value.pointer.len) };
}

/// Takes memory only for the kind wanted, so that probing a large value of another costs none.
inline fn textOf(value: Value, want: Kind) ?[]const u8 {
    const spare = arena.spare();
    const found = value.fetch(spare);
    if (found.kind != want) return null;
    const text = arena.take(found.len);
    if (text.len > spare.len) _ = value.fetch(text);
    return text;
}

inline fn fetch(value: Value, buffer: []u8) packed struct(u64) { len: u32, kind: Kind } {
    return @bitCast(host.get(value.node, host.address(value.pointer), value.pointer.len, buffer.ptr, buffer.len));
}

fn join(parts: []const []const u8) []const u8 {
    return std.mem.concat(arena.allocator, u8, parts) catch @panic("out of memory");
}
