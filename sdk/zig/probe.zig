//! Entries for what the vectors leave out. sdk/sdk_test.go says what each must do.

const std = @import("std");
const tg = @import("tollgate");

pub const panic = tg.panic;
comptime {
    tg.exportEntries(@This());
}

const v = tg.arg("/v");

pub fn decide_prefix() !tg.Verdict {
    return if (std.mem.startsWith(u8, try tg.arg("/path").string(), "/srv/project/")) .allow else .deny;
}

pub fn decide_large() !tg.Verdict {
    const pages = @wasmMemorySize(0);
    const text = try v.string();
    return tg.because(.pass, tg.format("{d} {s} grew={}", .{ text.len, text[text.len - 3 ..], @wasmMemorySize(0) > pages }));
}

pub fn decide_panic() !tg.Verdict {
    std.debug.panic("boom {s}", .{try v.string()});
}

pub fn decide_slashless() tg.Verdict {
    return if (tg.arg("").get("v").optional() == null) .allow else .deny;
}

pub fn decide_reads() !tg.Verdict {
    return tg.because(.pass, try std.mem.concat(tg.allocator, u8, &.{
        if (v.string()) |text| tg.format("string={d};", .{text.len}) else |_| "",
        if (v.boolean()) |flag| tg.format("bool={};", .{flag}) else |_| "",
        if (v.number()) |number| tg.format("number={s};", .{number.text}) else |_| "",
        if (v.int()) |whole| tg.format("int={d};", .{whole}) else |_| "",
        if (v.items()) |items| tg.format("items={d};", .{count(items)}) else |_| "",
        if (v.members()) |members| tg.format("members={d};", .{count(members)}) else |_| "",
    }));
}

fn count(values: tg.Value.Iterator) usize {
    var rest = values;
    var total: usize = 0;
    while (rest.next()) |_| total += 1;
    return total;
}

pub fn decide_parse() !tg.Verdict {
    return if (tg.Number.parse(try v.string()) == null) .deny else .allow;
}

pub fn decide_build() !tg.Verdict {
    var lengths: std.ArrayList(u64) = .empty;
    var joined: std.ArrayList(u8) = .empty;
    var items = try v.items();
    while (items.next()) |item| {
        const text = try item.string();
        try lengths.append(tg.allocator, text.len);
        try joined.appendSlice(tg.allocator, text);
    }
    var sum: u64 = 0;
    for (lengths.items) |len| sum += len;
    for (joined.items) |byte| sum += byte;
    return tg.because(.pass, tg.format("{d}", .{sum}));
}
