//go:build wasip1

// Extism is the measured policy as an Extism plugin, on the raw imports. Its output is one byte, 1 to allow.
package main

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"
)

//go:wasmimport extism:host/env input_length
func inputLength() uint64

//go:wasmimport extism:host/env input_load_u64
func inputWord(offset uint64) uint64

//go:wasmimport extism:host/env input_load_u8
func inputByte(offset uint64) uint32

//go:wasmimport extism:host/env alloc
func alloc(length uint64) uint64

//go:wasmimport extism:host/env store_u8
func storeByte(address uint64, value uint32)

//go:wasmimport extism:host/env output_set
func setOutput(address, length uint64)

var input []byte

func readInput() {
	length := inputLength()
	input = slices.Grow(input[:0], int(length))
	for uint64(len(input))+8 <= length {
		input = binary.LittleEndian.AppendUint64(input, inputWord(uint64(len(input))))
	}
	for uint64(len(input)) < length {
		input = append(input, byte(inputByte(uint64(len(input)))))
	}
}

//go:wasmexport decide
func decide() int32 {
	var call struct {
		Name      string `json:"name"`
		Arguments struct {
			Path string `json:"path"`
		} `json:"arguments"`
	}
	readInput()
	if json.Unmarshal(input, &call) != nil {
		return 1
	}
	var allowed uint32
	if path := call.Arguments.Path; (call.Name == "read_file" || call.Name == "write_file") &&
		strings.HasPrefix(path, "/srv/project/") && !strings.Contains(path, "..") {
		allowed = 1
	}
	output := alloc(1)
	storeByte(output, allowed)
	setOutput(output, 1)
	return 0
}

func main() {}
