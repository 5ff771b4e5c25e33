//! The refunds policy, with the Zig SDK.

const tg = @import("tollgate");

pub const panic = tg.panic;
comptime {
    tg.exportEntries(@This());
}

var settings: struct { limit: tg.Number, cap: tg.Number, role: []const u8, currencies: tg.Value.Iterator } = undefined;

pub fn init() !void {
    settings = .{
        .limit = try tg.setting("/limit").number(),
        .cap = try tg.setting("/cap").number(),
        .role = try tg.setting("/role").string(),
        .currencies = try tg.setting("/currencies").items(),
    };
}

pub fn decide() tg.Verdict {
    const amount = tg.arg("/amount").number() catch tg.Number.of("0");
    if (amount.compare(.lte, .of("0"))) return tg.because(.deny, "amount must be a number above 0");
    if (!isListed(tg.arg("/currency"))) return tg.because(.deny, "currency is not on the list");
    if (amount.compare(.gt, settings.cap)) return tg.because(.deny, "amount is over the cap");
    if (amount.compare(.lte, settings.limit)) return .allow;
    tg.setRole(settings.role);
    return tg.because(.review, "amount is over the limit");
}

fn isListed(value: tg.Value) bool {
    const currency = value.string() catch return false;
    var currencies = settings.currencies;
    while (currencies.next()) |listed| if (listed.is(currency)) return true;
    return false;
}

pub fn project() void {
    inline for (.{ "/order", "/amount", "/currency" }) |pointer| tg.arg(pointer).keep();
}
