//go:build unix

package sandbox

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren makes the end of cmd's context end what a shim has started, too.
func cancelWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
