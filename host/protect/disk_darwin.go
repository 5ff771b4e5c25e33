package protect

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// spellingOnDisk gives each name its stored case and Unicode form.
func spellingOnDisk(path string, info fs.FileInfo) (string, error) {
	if info.IsDir() || info.Mode().IsRegular() && hasOneName(info) {
		return kernelPath(path)
	}
	// The kernel may answer with any of a file's hard links, and to open a device can have effects.
	folder, err := kernelPath(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(folder)
	name := filepath.Base(path)
	stored, key := name, keyOf(name)
	for _, entry := range entries {
		if entry.Name() == name {
			return filepath.Join(folder, name), nil
		} else if bytes.Equal(keyOf(entry.Name()), key) {
			stored = entry.Name()
		}
	}
	return filepath.Join(folder, stored), err
}

func kernelPath(path string) (string, error) {
	file, err := os.OpenFile(path, unix.O_EVTONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var pinner runtime.Pinner // the buffer's address travels as an int
	defer pinner.Unpin()
	buffer := new([unix.PathMax]byte)
	pinner.Pin(buffer)
	_, err = unix.FcntlInt(file.Fd(), unix.F_GETPATH, int(uintptr(unsafe.Pointer(buffer))))
	return unix.ByteSliceToString(buffer[:]), err
}
