package tollgate

// The imports of ABI version 1. Go passes a string as its address and its length.

//go:wasmimport tollgate_v1 get
//go:noescape
func get(node int32, pointer string, buf *byte, size uint32) uint64

//go:wasmimport tollgate_v1 first
//go:noescape
func first(node int32, pointer string) int32

//go:wasmimport tollgate_v1 next
func next(node int32) int32

//go:wasmimport tollgate_v1 key
//go:noescape
func key(node int32, buf *byte, size uint32) uint32

//go:wasmimport tollgate_v1 ask
//go:noescape
func ask(fact, argument string) int32

//go:wasmimport tollgate_v1 put
//go:noescape
func put(node int32, pointer string, kind Kind, value string)

//go:wasmimport tollgate_v1 keep
//go:noescape
func keep(node int32, pointer string)

//go:wasmimport tollgate_v1 log
//go:noescape
func log(line string)
