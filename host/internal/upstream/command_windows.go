package upstream

import (
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// quoteForBatch writes the command line of a batch file. os/exec quotes for programs, whose rules cmd.exe does not follow.
func quoteForBatch(cmd *exec.Cmd) error {
	if cmd.Err != nil {
		return cmd.Err
	}
	program, err := exec.LookPath(cmd.Path) // a full path may lack its extension too
	if err != nil || !isBatch(program) {
		return err
	}
	system, err := windows.GetSystemDirectory() // not COMSPEC, which may name a shell with other rules
	if err != nil {
		return err
	}
	cmd.Path = filepath.Join(system, "cmd.exe")
	cmd.SysProcAttr.CmdLine, err = batchLine(program, cmd.Args[1:])
	// Else a script's bare `node` could be a node.cmd in the working directory.
	cmd.Env = append(cmd.Env, "NoDefaultCurrentDirectoryInExePath=1")
	return err
}
