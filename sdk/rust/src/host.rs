//! The imports of ABI version 1.

pub const INPUT: i32 = 0;
pub const OUTPUT: i32 = 1;

#[link(wasm_import_module = "tollgate_v1")]
unsafe extern "C" {
    pub fn get(node: i32, path: *const u8, len: usize, buf: *mut u8, cap: usize) -> u64;
    pub fn first(node: i32, path: *const u8, len: usize) -> i32;
    pub safe fn next(node: i32) -> i32;
    pub fn key(node: i32, buf: *mut u8, cap: usize) -> usize;
    pub fn ask(name: *const u8, name_len: usize, arg: *const u8, arg_len: usize) -> i32;
    pub fn put(node: i32, path: *const u8, len: usize, kind: u32, text: *const u8, text_len: usize);
    pub fn keep(node: i32, path: *const u8, len: usize);
    pub fn log(text: *const u8, len: usize);
}
