//! A JSON number, held as its digits. It is never rounded, and work on it takes time linear in its text.

const std = @import("std");
const Number = @This();

text: []const u8,

/// Makes a constant, as in `amount.compare(.gt, .of("499.99"))`.
pub fn of(comptime text: []const u8) Number {
    return comptime parse(text) orelse @compileError(text ++ " is not a JSON number");
}

/// Returns the number that a text holds, if it is written as in JSON.
pub fn parse(text: []const u8) ?Number {
    var rest = text;
    _ = skip(&rest, "-");
    if (!skip(&rest, "0") and !skipDigits(&rest)) return null;
    if (skip(&rest, ".") and !skipDigits(&rest)) return null;
    if (skip(&rest, "eE")) {
        _ = skip(&rest, "+-");
        if (!skipDigits(&rest)) return null;
    }
    return if (rest.len == 0) .{ .text = text } else null;
}

/// Orders two numbers by value: 1e2 equals 100.0.
pub fn order(left: Number, right: Number) std.math.Order {
    var a = Parts.of(left.text);
    var b = Parts.of(right.text);
    if (a.sign != b.sign) return std.math.order(a.sign, b.sign);
    var gap = a.placesAbove(b);
    while (gap == 0 and a.digits.len + b.digits.len > 0) gap = a.takeDigit() - b.takeDigit();
    return std.math.order(gap * a.sign, 0);
}

/// Reports whether `left OPERATOR right` holds.
pub fn compare(left: Number, operator: std.math.CompareOperator, right: Number) bool {
    return left.order(right).compare(operator);
}

/// Returns the number if it is whole and fits.
pub fn toInt(number: Number) ?i64 {
    var parts = Parts.of(number.text);
    var places = parts.placesAbove(.{});
    var whole: i64 = 0;
    while (places > 0) : (places -= 1) {
        whole = std.math.mul(i64, whole, 10) catch return null;
        whole = std.math.add(i64, whole, parts.sign * parts.takeDigit()) catch return null;
    }
    while (parts.digits.len > 0) if (parts.takeDigit() != 0) return null;
    return whole;
}

/// The value is sign × 0.DIGITS × 10^(point + exponent). The digits start with no zero, and may hold a dot.
const Parts = struct {
    sign: i64 = 0,
    digits: []const u8 = "",
    point: i64 = 0,
    exponent_sign: i64 = 0,
    exponent: []const u8 = "",

    fn of(text: []const u8) Parts {
        const e = std.mem.indexOfAny(u8, text, "eE") orelse text.len;
        const start = std.mem.indexOfNone(u8, text[0..e], "-0.") orelse return .{};
        const dot = std.mem.indexOfScalar(u8, text[0..e], '.') orelse e;
        return .{
            .sign = if (text[0] == '-') -1 else 1,
            .digits = text[start..e],
            .point = @as(i64, dot) - start + @intFromBool(start > dot),
            .exponent_sign = if (e < text.len and text[e + 1] == '-') -1 else 1,
            .exponent = std.mem.trimStart(u8, text[e..], "eE+-"),
        };
    }

    fn takeDigit(parts: *Parts) i64 {
        _ = skip(&parts.digits, ".");
        if (parts.digits.len == 0) return 0;
        defer parts.digits = parts.digits[1..];
        return parts.digits[0] - '0';
    }

    fn exponentDigit(parts: Parts, place: usize) i64 {
        if (place > parts.exponent.len) return 0;
        return parts.exponent_sign * (parts.exponent[parts.exponent.len - place] - '0');
    }

    /// Returns how far the first digit lies above the other's, exactly unless that is very far.
    fn placesAbove(a: Parts, b: Parts) i64 {
        const settled = 1 << 40; // a gap that no later digit or point can close
        var gap: i64 = 0;
        var place = @max(a.exponent.len, b.exponent.len);
        while (place > 0 and @abs(gap) < settled) : (place -= 1) gap = gap * 10 + a.exponentDigit(place) - b.exponentDigit(place);
        return gap + a.point - b.point;
    }
};

/// Skips one byte, if it is among those given.
fn skip(text: *[]const u8, any: []const u8) bool {
    if (text.len == 0 or std.mem.indexOfScalar(u8, any, text.*[0]) == null) return false;
    text.* = text.*[1..];
    return true;
}

fn skipDigits(text: *[]const u8) bool {
    const len = text.len;
    text.* = std.mem.trimStart(u8, text.*, "0123456789");
    return text.len < len;
}
