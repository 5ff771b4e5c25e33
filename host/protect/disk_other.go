//go:build !windows && !darwin

package protect

import "io/fs"

func spellingOnDisk(path string, _ fs.FileInfo) (string, error) { return path, nil }
