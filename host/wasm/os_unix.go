//go:build unix

package wasm

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// checkPrivate fails if another user could change what is in dir, or put another folder in its place.
func checkPrivate(dir string) error {
	for at := dir; ; at = filepath.Dir(at) {
		info, err := os.Stat(at)
		switch {
		case err != nil:
			return err
		case at == dir && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
			return fmt.Errorf("%s belongs to another user: remove it, or use a folder of your own", at)
		case at == dir && info.Mode()&0o022 != 0:
			return fmt.Errorf("other users can write to %s: remove it, and tollgate will make a private one", at)
		case info.Mode()&0o002 != 0 && info.Mode()&fs.ModeSticky == 0:
			return fmt.Errorf("other users can write to %s: run chmod o-w on it, or use a folder elsewhere", at)
		case at == filepath.Dir(at):
			return nil
		}
	}
}

// reserve maps address space for a guest's memory outside Go's heap, so that it grows with no copy, costs only
// the pages that are touched, and goes back to the system the moment that it is freed.
func reserve(ctx context.Context, size int) (context.Context, *mapping, error) {
	space, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return nil, nil, err
	}
	m := &mapping{space: space}
	allocate := func(_, _ uint64) experimental.LinearMemory { return m }
	return experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(allocate)), m, nil
}

type mapping struct {
	space []byte
	cut   uint64 // if set, the size that Reallocate gives, whatever it is asked for
}

func (m *mapping) Reallocate(size uint64) []byte { return m.space[:cmp.Or(m.cut, size)] }

// resize makes a memory smaller. wazero can only grow one, but takes the new size from its allocator.
func (m *mapping) resize(memory api.Memory, size uint64) {
	m.cut = size
	memory.Grow(1)
	m.cut = 0
}

func (m *mapping) unmap() { _ = syscall.Munmap(m.space) }

// Free does nothing: wazero does not call it for an instance that failed to start.
func (*mapping) Free() {}
