package protect

import (
	"io/fs"
	"path/filepath"
)

// hasOneName cannot tell on Windows, where a FileInfo has no count of links.
func hasOneName(fs.FileInfo) bool { return false }

// spellingOnDisk gives each name its stored case and its long form.
func spellingOnDisk(path string, _ fs.FileInfo) (string, error) { return filepath.EvalSymlinks(path) }
