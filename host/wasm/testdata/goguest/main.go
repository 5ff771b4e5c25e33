// A policy in Go, on the raw imports, for the engine's tests.
package main

import "strings"

//go:wasmimport tollgate_v1 get
//go:noescape
func get(node int32, pointer string, buf *byte, size uint32) uint64

var (
	root   string
	buffer [256]byte
	hoard  [][]byte

	padding [128 << 10]byte // for a large snapshot
)

func read(pointer string) []byte {
	return buffer[:uint32(get(0, pointer, &buffer[0], uint32(len(buffer))))]
}

//go:wasmexport init
func setUp() int32 {
	root = string(read("/settings/root"))
	get(0, "/settings/padding", &padding[0], uint32(len(padding)))
	return 0
}

//go:wasmexport decide
func decide() int32 {
	switch path := read("/arguments/path"); {
	case string(path) == "panic":
		panic("no such luck")
	case string(path) == "hog":
		for {
			hoard = append(hoard, make([]byte, 4<<20))
		}
	case strings.HasPrefix(string(path[:min(len(path), 32)]), root):
		return 2
	}
	return 0
}

func main() {}
