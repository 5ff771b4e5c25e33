//go:build unix

package protect

import (
	"io/fs"
	"syscall"
)

func hasOneName(file fs.FileInfo) bool {
	stat, ok := file.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 1
}
