//go:build unix

package front

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
)

// Polled returns a standard stream in the form that Go's poller serves, if it is a pipe or a socket, and a function
// that undoes the change. Blocking streams beside the polled pipes to the servers stall large calls for milliseconds.
func Polled(stream *os.File) (*os.File, func()) {
	if info, err := stream.Stat(); err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return stream, func() {}
	}
	syscall.ForkLock.RLock() // no server may inherit the client's stream
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Dup(int(stream.Fd()))
	if err != nil {
		return stream, func() {}
	}
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, true) // if this fails, NewFile sees so and blocks
	polled := os.NewFile(uintptr(fd), stream.Name())
	rpc.Widen(polled)
	return polled, func() {
		polled.Close()
		_ = syscall.SetNonblock(int(stream.Fd()), false) // others may share the pipe
	}
}
