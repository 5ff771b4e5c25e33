//! This policy lets an agent push to its own branches.

const std = @import("std");
const tg = @import("tollgate");

pub const panic = tg.panic;
comptime {
    tg.exportEntries(@This());
}

var prefix: []const u8 = "";

/// Runs once, at load.
pub fn init() !void {
    prefix = tg.setting("/prefix").string() catch "";
    if (prefix.len == 0) return tg.refuse("set prefix to a text such as \"agent/\"");
}

/// Judges each call. A value of the wrong type is an error, which denies.
pub fn decide() !tg.Verdict {
    if (!std.mem.startsWith(u8, try tg.arg("/branch").string(), prefix))
        return tg.because(.deny, tg.format("branch must start with {s}", .{prefix}));
    return switch (tg.arg("/force").kind()) {
        .absent, .false => .allow,
        else => tg.because(.review, "a forced push can lose work"),
    };
}

/// Picks the arguments that the audit log may keep.
pub fn project() void {
    tg.arg("/branch").keep();
}
