//go:build linux

package faults

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

const ownMounts = "TOLLGATE_TEST_OWN_MOUNTS"

// enterOwnMounts starts the suite anew in a mount namespace, if it may, so that no mount outlives it.
func enterOwnMounts() {
	self, err := os.Executable()
	if err != nil || os.Getenv(ownMounts) != "" {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if unix.Unshare(unix.CLONE_NEWNS) == nil {
		must(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
		must(unix.Exec(self, os.Args, append(os.Environ(), ownMounts+"=1")))
	}
}

// mountSmallVolume puts the site's volume in memory, so that it can be filled.
func (s *site) mountSmallVolume() {
	if os.Getenv(ownMounts) == "" {
		testenv.Missing(s.t, "only root can mount a small disk")
	}
	check(s.t, unix.Mount("tmpfs", s.volume, "tmpfs", 0, "size=256m,mode=755"))
	s.t.Cleanup(func() { check(s.t, unix.Unmount(s.volume, unix.MNT_DETACH)) })
}

// fillVolume returns what frees the space again.
func (s *site) fillVolume() (free func()) {
	file, err := os.Create(filepath.Join(s.volume, "ballast"))
	check(s.t, err)
	defer file.Close()
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(chunk)
	}
	if !errors.Is(err, unix.ENOSPC) {
		s.t.Fatal(err)
	}
	return func() { check(s.t, os.Remove(file.Name())) }
}
