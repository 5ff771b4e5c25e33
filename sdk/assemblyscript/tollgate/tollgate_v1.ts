// The imports of ABI version 1. The compiler takes their module's name from this file's.

export declare function get(node: i32, path: ArrayBuffer, len: i32, buf: usize, cap: i32): u64;
export declare function first(node: i32, path: ArrayBuffer, len: i32): i32;
export declare function next(node: i32): i32;
export declare function key(node: i32, buf: usize, cap: i32): i32;
export declare function ask(name: ArrayBuffer, nameLen: i32, arg: ArrayBuffer, argLen: i32): i32;
export declare function put(node: i32, path: ArrayBuffer, len: i32, kind: i32, text: ArrayBuffer, textLen: i32): void;
export declare function keep(node: i32, path: ArrayBuffer, len: i32): void;
export declare function log(text: ArrayBuffer, len: i32): void;
