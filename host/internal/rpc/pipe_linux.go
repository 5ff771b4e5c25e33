package rpc

import (
	"os"

	"golang.org/x/sys/unix"
)

// Widen enlarges the buffer of f if it is a pipe. That only saves time, so a refusal does not matter.
func Widen(f *os.File) {
	if conn, err := f.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, pipeBytes) })
	}
}
