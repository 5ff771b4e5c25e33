//go:build !linux

package rpc

import "os"

// Widen does nothing: only Linux can enlarge a pipe.
func Widen(*os.File) {}
