//go:build unix

package upstream

import (
	"os/exec"
	"syscall"
)

// A processTree is a child and all that it starts, such as the server behind `npx` or `sh -c`.
type processTree struct {
	group    int
	untether func()
}

// startTree gives the child a session of its own. That is a process group to signal, and it has no
// terminal, so the child cannot type the confirmation that the owner's approval takes.
func startTree(cmd *exec.Cmd) (*processTree, error) {
	locate(cmd)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &processTree{cmd.Process.Pid, tether(cmd.Process.Pid)}, nil
}

// Signalling fails only when the group is already gone.
func (t *processTree) terminate() { _ = syscall.Kill(-t.group, syscall.SIGTERM) }

func (t *processTree) kill() {
	_ = syscall.Kill(-t.group, syscall.SIGKILL)
	t.untether()
}
