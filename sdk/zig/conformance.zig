//! The conformance guest of the Zig SDK. abi/README.md says what it does.

const std = @import("std");
const tg = @import("tollgate");

pub const panic = tg.panic;
comptime {
    tg.exportEntries(@This());
}

var greeting: []const u8 = "";
var counter: u32 = 0;

pub fn init() !void {
    if (tg.setting("/refuse").optional()) |reason| return tg.refuse(try reason.string());
    if (tg.setting("/greeting").optional()) |text| greeting = try text.string();
    if (tg.setting("/promise").optional() != null) tg.setVerdicts(&.{ .review, .pass });
}

pub fn decide() !tg.Verdict {
    const tool = tg.input("/tool");
    if (tool.is("greet")) {
        counter += 1;
        tg.log(greeting);
        return tg.because(if (counter == 1) .allow else .deny, greeting);
    }
    if (tool.is("compare")) return switch ((try tg.arg("/a").number()).order(try tg.arg("/b").number())) {
        .lt => .deny,
        .eq => .review,
        .gt => .allow,
    };
    if (tool.is("fact")) {
        const fact = tg.ask(try tg.arg("/name").string(), try tg.arg("/arg").string());
        return tg.because(if (try fact.get("/exists").boolean()) .allow else .deny, try fact.get("/real").string());
    }
    if (tool.is("output")) return output();
    @panic("no such tool");
}

fn output() !tg.Verdict {
    if (tg.arg("/reason").optional()) |reason| _ = tg.because(.pass, try reason.string());
    if (tg.arg("/role").optional()) |role| tg.setRole(try role.string());
    if (tg.arg("/approvers").optional()) |count| tg.setApprovers(@intCast(try count.int()));
    if (tg.arg("/ttl").optional()) |seconds| tg.setTtl(@intCast(try seconds.int()));
    if (tg.arg("/risk").optional()) |risk| tg.setRisk(.number, (try risk.number()).text);
    if (tg.arg("/fallback").optional()) |fallback| tg.setFallback(.object, fallback.read()[1]);
    if (tg.arg("/tokens").optional()) |list| {
        var tokens = try list.items();
        while (tokens.next()) |token| tg.addToken(try token.string());
    }
    return @enumFromInt(try tg.arg("/verdict").int());
}

pub fn project() !void {
    const tool = tg.input("/tool");
    if (tool.is("copy")) {
        const kind, const text = tg.input(try tg.setting("/at").string()).read();
        tg.arg("/kind").setInt(@intFromEnum(kind));
        tg.arg("/copy").set(kind, text);
    }
    if (tool.is("edit")) {
        try edit(tg.setting("/remove"), tg.Value.remove);
        try edit(tg.setting("/keep"), tg.Value.keep);
        try edit(tg.setting("/mask"), mask);
    }
    if (tool.is("walk")) try tg.arg("").walk({}, label);
}

fn edit(list: tg.Value, change: fn (tg.Value) void) !void {
    var pointers = try (list.optional() orelse return).items();
    while (pointers.next()) |pointer| change(tg.arg("").get(try pointer.string()));
}

fn mask(value: tg.Value) void {
    value.setString("***");
}

fn label(_: void, value: tg.Value, kind: tg.Kind) !void {
    switch (kind) {
        .array, .object => {},
        .string => value.setString(tg.format("{s}={s}", .{ value.key(), try value.string() })),
        else => value.keep(),
    }
}

pub fn screen() !tg.Verdict {
    var verdict: tg.Verdict = .pass;
    try tg.result("").walk(&verdict, hide);
    return verdict;
}

fn hide(verdict: *tg.Verdict, value: tg.Value, kind: tg.Kind) !void {
    switch (kind) {
        .null => value.remove(),
        .string => if (std.mem.startsWith(u8, try value.string(), "secret")) mask(value) else return,
        else => return,
    }
    verdict.* = .allow;
}
