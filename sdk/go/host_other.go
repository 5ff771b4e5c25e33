//go:build !wasm

package tollgate

// These let editors, vet and unit tests compile a policy for the author's own machine.

// noHost is a variable so that linters do not take all that follows a read for dead code.
var noHost = func() int32 {
	panic("tollgate: there is no call to read outside the gateway: build for wasip1, and run `tollgate test`")
}

func get(int32, string, *byte, uint32) uint64 { return uint64(noHost()) }
func first(int32, string) int32               { return noHost() }
func next(int32) int32                        { return noHost() }
func key(int32, *byte, uint32) uint32         { return uint32(noHost()) }
func ask(string, string) int32                { return noHost() }
func put(int32, string, Kind, string)         { noHost() }
func keep(int32, string)                      { noHost() }
func log(string)                              { noHost() }
