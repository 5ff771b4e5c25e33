package main

import (
	"cmp"
	"io/fs"
	"os"

	"golang.org/x/term"

	"github.com/tollgate-mcp/tollgate/internal/progress"
)

// showProgress leaves the terminal alone when stdout is piped, since the reader may be a pager or an MCP client that draws on it.
func showProgress() {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err == nil && !stdoutIs(fs.ModeNamedPipe|fs.ModeSocket) {
		progress.Show(os.Stderr, cmp.Or(width, 80))
	}
}

// printing is the step of a command that prints as it works. On a terminal, its output is progress enough.
func printing(what string) *progress.Step {
	if stdoutIs(fs.ModeCharDevice) {
		return nil
	}
	return progress.Begin(what)
}

func stdoutIs(kinds fs.FileMode) bool {
	info, err := os.Stdout.Stat()
	return err == nil && info.Mode()&kinds != 0
}
