//go:build !wasm

package tollgate

// These let editors, vet and unit tests compile a policy for the author's own machine.

const noHost = "tollgate: there is no call to read outside the gateway: build for wasip1, and run `tollgate test`"

func get(int32, string, *byte, uint32) uint64 { panic(noHost) }
func first(int32, string) int32               { panic(noHost) }
func next(int32) int32                        { panic(noHost) }
func key(int32, *byte, uint32) uint32         { panic(noHost) }
func ask(string, string) int32                { panic(noHost) }
func put(int32, string, Kind, string)         { panic(noHost) }
func keep(int32, string)                      { panic(noHost) }
func log(string)                              { panic(noHost) }
