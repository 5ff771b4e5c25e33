package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// cancelWithChildren makes the end of cmd's context end what a launcher has started, too.
func cancelWithChildren(cmd *exec.Cmd) {
	cmd.Cancel = func() error {
		taskkill := filepath.Join(os.Getenv("SystemRoot"), "System32", "taskkill.exe")
		return exec.Command(taskkill, "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
	}
}
