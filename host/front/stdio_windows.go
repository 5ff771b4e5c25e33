package front

import "os"

// Polled returns the stream as it is: on Windows the pipes to the servers block too.
func Polled(stream *os.File) (*os.File, func()) { return stream, func() {} }
