//go:build !linux

package pgtest

import "syscall"

func handOver(string) error { return nil }

func unprivileged() *syscall.SysProcAttr { return nil }
