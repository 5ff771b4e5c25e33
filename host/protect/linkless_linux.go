package protect

import "golang.org/x/sys/unix"

// isLinkless reports that a folder exists and that no link is on the way to it. False tells nothing.
// The kernel walks a whole path for about what two of its names cost one by one.
func isLinkless(folder string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, folder, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	return err == nil && unix.Close(fd) == nil
}
