//! The measured policy, on the Zig SDK.

const mem = @import("std").mem;
const tg = @import("tollgate");

pub const panic = tg.panic;
comptime {
    tg.exportEntries(@This());
}

pub fn decide() tg.Verdict {
    const tool = tg.input("/tool").string() catch "";
    if (!mem.eql(u8, tool, "read_file") and !mem.eql(u8, tool, "write_file"))
        return tg.because(.deny, "only reads and writes are allowed");
    const path = tg.arg("/path").string() catch "";
    if (!mem.startsWith(u8, path, "/srv/project/") or mem.indexOf(u8, path, "..") != null)
        return tg.because(.deny, "the path must be in /srv/project");
    return .allow;
}
