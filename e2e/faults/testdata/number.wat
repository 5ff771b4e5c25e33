;; Projects the argument n. Unlike std/pick it loads in no time, which counts in a thousand starts.
;; wat2wasm number.wat
(module
  (import "tollgate_v1" "keep" (func $keep (param i32 i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "/arguments/n")
  (func (export "project") (result i32)
    (call $keep (i32.const 0) (i32.const 0) (i32.const 12))
    (i32.const 0)))
