//! The allocator. It takes back only the latest block: the host's reset after each call frees the rest.

const std = @import("std");
const Alignment = std.mem.Alignment;

const page = std.wasm.page_size;

/// The addresses from top to end are free. They lie beside the first bytes, so that a small run leaves the host one
/// stretch of memory to restore.
var state: extern struct {
    top: usize = 0,
    end: usize = 0,
    /// What a run can use without growing memory, which would cost the host a new instance.
    reserve: [20 * page]u8 = @splat(0),
} align(1024) = .{};

/// Starts on the reserve. Call it once.
pub fn open() callconv(.c) void {
    state.top = @intFromPtr(&state.reserve);
    state.end = state.top + state.reserve.len;
}

/// Returns the free space, in which a value can land before its length is known.
pub fn spare() []u8 {
    return @as([*]u8, @ptrFromInt(state.top))[0 .. state.end - state.top];
}

/// Takes bytes for the rest of the run. If they fit in `spare`, they are its start, with what was written there.
pub fn take(len: usize) []u8 {
    if (len > state.end - state.top and !grow(len)) @panic("out of memory");
    defer state.top += len;
    return spare()[0..len];
}

noinline fn grow(len: usize) bool {
    const pages = len / page + 1;
    const start = std.math.cast(usize, @wasmMemoryGrow(0, pages)) orelse return false;
    if (start * page != state.end) state.top = start * page;
    state.end = (start + pages) * page;
    return true;
}

pub const allocator: std.mem.Allocator = .{
    .ptr = undefined,
    .vtable = &.{ .alloc = alloc, .resize = resize, .remap = remap, .free = free },
};

fn alloc(_: *anyopaque, len: usize, alignment: Alignment, _: usize) ?[*]u8 {
    const most = len +| (alignment.toByteUnits() - 1);
    if (most > state.end - state.top and !grow(most)) return null;
    state.top = alignment.forward(state.top);
    return take(len).ptr;
}

fn resize(_: *anyopaque, block: []u8, _: Alignment, len: usize, _: usize) bool {
    const start = @intFromPtr(block.ptr);
    if (start + block.len != state.top or len > state.end - start) return len <= block.len;
    state.top = start + len;
    return true;
}

fn remap(context: *anyopaque, block: []u8, alignment: Alignment, len: usize, caller: usize) ?[*]u8 {
    return if (resize(context, block, alignment, len, caller)) block.ptr else null;
}

fn free(context: *anyopaque, block: []u8, alignment: Alignment, caller: usize) void {
    _ = resize(context, block, alignment, 0, caller);
}
