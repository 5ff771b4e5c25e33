package tollgate

import "runtime"

// Every call starts from a snapshot taken after init, so whatever the runtime sets up lazily it would set up
// again on each call, and a call that grows memory costs a new instance. All that is done here instead.

const (
	spareHeap   = 3 << 20 // below the 4 MB at which the collector starts
	spareStack  = 32 << 10
	warmObjects = 512 // the largest allocation, in bytes, that finds a span waiting
)

// The sinks make allocations escape to the heap.
var (
	byteSink    []byte
	pointerSink []*byte
)

func init() {
	// The order matters: a collection shrinks the stack and takes back the allocator's spans.
	byteSink = make([]byte, spareHeap)
	byteSink = nil
	runtime.GC()
	growStack(0)
	for size := 8; size <= warmObjects; size += 8 {
		byteSink, pointerSink = make([]byte, size), make([]*byte, size/8)
	}
}

//go:noinline
func growStack(i int) byte {
	var frame [spareStack]byte
	frame[i] = 1
	return frame[i/2]
}
