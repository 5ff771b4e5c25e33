//! The imports of ABI version 1.

pub const input = 0;
pub const output = 1;

pub extern "tollgate_v1" fn get(node: i32, path: [*]const u8, len: usize, buf: [*]u8, cap: usize) u64;
pub extern "tollgate_v1" fn first(node: i32, path: [*]const u8, len: usize) i32;
pub extern "tollgate_v1" fn next(node: i32) i32;
pub extern "tollgate_v1" fn key(node: i32, buf: [*]u8, cap: usize) usize;
pub extern "tollgate_v1" fn ask(name: [*]const u8, name_len: usize, arg: [*]const u8, arg_len: usize) i32;
pub extern "tollgate_v1" fn put(node: i32, path: [*]const u8, len: usize, kind: u32, text: [*]const u8, text_len: usize) void;
pub extern "tollgate_v1" fn keep(node: i32, path: [*]const u8, len: usize) void;
pub extern "tollgate_v1" fn log(text: [*]const u8, len: usize) void;

/// An empty slice may point outside memory, which the host refuses.
pub inline fn address(text: []const u8) [*]const u8 {
    return if (text.len == 0) "" else text.ptr;
}
