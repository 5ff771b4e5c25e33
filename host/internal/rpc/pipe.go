package rpc

import "sync"

// pipeBytes lets a typical large message cross a pipe, and enter a Reader, in one system call.
const pipeBytes = 256 << 10

// buffers hold lines on their way in or out. New memory for each long line would cost more than reading it.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func borrow() []byte { return (*buffers.Get().(*[]byte))[:0] }

// maxPooled keeps huge buffers out, since a stream of short lines would keep each in use, and so alive, for good.
const maxPooled = 4 << 20

func giveBack(buffer []byte) {
	if cap(buffer) <= maxPooled {
		buffers.Put(&buffer)
	}
}
