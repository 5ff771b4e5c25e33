package upstream

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// locate looks a bare command up in the child's PATH, as MCP clients do. os/exec looks in the gateway's.
func locate(cmd *exec.Cmd) {
	name, search := cmd.Args[0], ""
	if filepath.Base(name) != name {
		return
	}
	for _, variable := range cmd.Env {
		if key, value, _ := strings.Cut(variable, "="); key == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(key, "PATH") {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		// A relative folder would let the working directory supply the program. On Windows, LookPath adds ".cmd" or ".exe".
		if path, err := exec.LookPath(filepath.Join(dir, name)); filepath.IsAbs(dir) && err == nil {
			cmd.Path, cmd.Err = path, nil
			return
		}
	}
}
