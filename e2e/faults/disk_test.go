//go:build linux

package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A disk knows what a power cut would leave of each file. The kernel hands it every fsync of the processes that it starts
// (see seccomp_unotify(2)), and it keeps a copy of the file as it then was.
type disk struct {
	commands chan *exec.Cmd
	started  chan error
	// failing makes each flush fail.
	failing atomic.Bool

	mu      sync.Mutex
	flushed map[fileID][]byte
}

// A fileID follows a file through renames. The number alone may be used again.
type fileID struct {
	inode uint64
	born  unix.StatxTimestamp
}

func newDisk(t *testing.T) *disk {
	d := &disk{commands: make(chan *exec.Cmd), started: make(chan error), flushed: map[fileID][]byte{}}
	go func() {
		runtime.LockOSThread() // the filter is this thread's alone
		listener, err := trapFlushes()
		if d.started <- err; err != nil {
			return
		}
		go d.serve(listener)
		for cmd := range d.commands {
			d.started <- cmd.Start()
		}
		select {} // if the thread ended, Pdeathsig would kill what other tests started on it before
	}()
	check(t, <-d.started)
	t.Cleanup(func() { close(d.commands) })
	return d
}

func (d *disk) start(cmd *exec.Cmd) error {
	d.commands <- cmd
	return <-d.started
}

func trapFlushes() (listener int, err error) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the system call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_FSYNC, Jt: 2},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_FDATASYNC, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, fmt.Errorf("seccomp: %w", errno)
	}
	return int(fd), nil
}

// serve answers flushes until no process can ask for one.
func (d *disk) serve(listener int) {
	defer unix.Close(listener)
	ioctl := func(request uintptr, argument unsafe.Pointer) bool {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(argument))
		return errno == 0
	}
	for waiting := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}; waiting[0].Revents&unix.POLLHUP == 0; {
		var call struct { // struct seccomp_notif
			id        uint64
			pid, _    uint32
			_         [2]uint64
			arguments [6]uint64
		}
		if _, err := unix.Poll(waiting, -1); err != nil || waiting[0].Revents&unix.POLLIN == 0 || !ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)) {
			continue
		}
		answer := struct { // struct seccomp_notif_resp
			id, _    uint64
			errno, _ int32
		}{id: call.id}
		if d.failing.Load() || d.flush(fmt.Sprintf("/proc/%d/fd/%d", call.pid, call.arguments[0])) != nil {
			answer.errno = -int32(unix.EIO)
		}
		ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) // the caller may have been killed
	}
}

func (d *disk) flush(path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	id, content, err := readFile(path)
	if err == nil {
		d.flushed[id] = content
	} else if errors.Is(err, unix.EISDIR) {
		return nil
	}
	return err
}

func readFile(path string) (fileID, []byte, error) {
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat); err != nil {
		return fileID{}, nil, err
	}
	content, err := os.ReadFile(path)
	return fileID{stat.Ino, stat.Btime}, content, err
}

// forget takes each file in dir back to its last flush, but for the pages that survive. Names stay as they are.
func (d *disk) forget(dir string, survives func() bool) error {
	const page = 4096
	d.mu.Lock()
	defer d.mu.Unlock()
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		id, written, err := readFile(path)
		left := d.flushed[id]
		if err != nil || string(written) == string(left) {
			return err
		}
		for at := 0; at < len(written); at += page {
			if end := min(at+page, len(written)); survives() {
				left = append(left, make([]byte, max(0, end-len(left)))...)
				copy(left[at:end], written[at:end])
			}
		}
		d.flushed[id] = left
		return os.WriteFile(path, left, 0o600)
	})
}
