package rpc

import "sync"

// pipeBytes lets a typical large message cross a pipe, and enter a Reader, in one system call.
const pipeBytes = 256 << 10

// buffers hold lines on their way in or out. New memory for each long line would cost more than reading it.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func borrow() []byte { return (*buffers.Get().(*[]byte))[:0] }

func giveBack(buffer []byte) { buffers.Put(&buffer) }
