package upstream

import (
	"os"

	"golang.org/x/sys/unix"
)

// tether has the kernel send SIGTERM to a process group when the gateway dies, however it does, or calls release.
// Each end of a pipe is set to signal the group when the other closes (fcntl(2), F_SETOWN and F_SETSIG), and the gateway holds both.
// Pdeathsig would reach only the first process, such as npx, and would fire when a mere thread ends.
func tether(group int) (release func()) {
	r, w, err := os.Pipe()
	if err != nil {
		return func() {} // the server still sees its input end
	}
	for _, end := range []*os.File{r, w} {
		for _, set := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGTERM)}, {unix.F_SETFL, unix.O_ASYNC}} {
			_, _ = unix.FcntlInt(end.Fd(), set[0], set[1]) // it fails only when the group is already gone
		}
	}
	return func() { r.Close(); w.Close() }
}
