package wasm

import (
	"encoding/binary"
	"fmt"

	"github.com/tollgate-mcp/tollgate/abi"
)

// WASI preview 1 is here so that a language's runtime can start, and a command can read and answer. Nothing in it reaches the machine.

const (
	errnoSuccess = 0
	errnoBadFile = 8

	fdStdin, fdStdout, fdStderr = 0, 1, 2

	fixedClock = 946684800e9 // the start of 2000, in nanoseconds
)

var wasiImports = func() map[string]hostFunction {
	imports := map[string]hostFunction{
		"proc_exit": {signature{"i", ""}, (*run).procExit},
	}
	add := func(params string, do func(r *run, s []uint64) (errno uint64), names ...string) {
		for _, name := range names {
			imports[name] = hostFunction{signature{params, "i"}, func(r *run, s []uint64) { s[0] = do(r, s) }}
		}
	}
	succeed := func(*run, []uint64) uint64 { return errnoSuccess }
	add("", succeed, "sched_yield")
	add("ii", succeed, "args_get", "environ_get")
	add("ii", func(r *run, s []uint64) uint64 { r.store(s[0], 4, 0); return r.store(s[1], 4, 0) }, "args_sizes_get", "environ_sizes_get")
	add("ii", func(r *run, s []uint64) uint64 { return r.store(s[1], 8, 1) }, "clock_res_get")
	add("iIi", func(r *run, s []uint64) uint64 { return r.store(s[2], 8, fixedClock) }, "clock_time_get")
	add("ii", (*run).randomGet, "random_get")
	add("ii", (*run).fdStat, "fd_fdstat_get")
	add("iiii", (*run).fdRead, "fd_read")
	add("iiii", (*run).fdWrite, "fd_write")
	add("iiii", (*run).pollOneoff, "poll_oneoff")
	for params, names := range map[string][]string{
		"i":         {"fd_close", "fd_datasync", "fd_sync", "proc_raise"},
		"ii":        {"fd_fdstat_set_flags", "fd_filestat_get", "fd_prestat_get", "fd_renumber", "fd_tell", "sock_shutdown"},
		"iii":       {"fd_prestat_dir_name", "path_create_directory", "path_remove_directory", "path_unlink_file", "sock_accept"},
		"iiiii":     {"path_filestat_get", "path_symlink", "sock_send"},
		"iiiiii":    {"path_readlink", "path_rename", "sock_recv"},
		"iiiiiii":   {"path_link"},
		"iI":        {"fd_filestat_set_size"},
		"iII":       {"fd_allocate", "fd_fdstat_set_rights"},
		"iIIi":      {"fd_advise", "fd_filestat_set_times"},
		"iIii":      {"fd_seek"},
		"iiiIi":     {"fd_pread", "fd_pwrite", "fd_readdir"},
		"iiiiIIi":   {"path_filestat_set_times"},
		"iiiiiIIii": {"path_open"},
	} {
		add(params, func(*run, []uint64) uint64 { return errnoBadFile }, names...)
	}
	return imports
}()

func (r *run) procExit(s []uint64) {
	if r.stdio != nil && uint32(s[0]) == 0 {
		panic(exited)
	}
	panic(r.trapped(fmt.Sprint("exit status ", int32(s[0]))))
}

// store writes a number of size bytes to guest memory.
func (r *run) store(address, size, value uint64) (errno uint64) {
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], value)
	r.fill(address, size, encoded[:])
	return errnoSuccess
}

// records returns a view of an array in guest memory, and charges for a pass over it.
func (r *run) records(address, count, size uint64) []byte {
	view := r.read(address, min(uint64(uint32(count))*size, 1<<32-1))
	r.charge(abi.FuelText * len(view))
	return view
}

func (r *run) randomGet(s []uint64) uint64 {
	view, _ := r.machine.Writable(uint32(s[0]), uint32(len(r.records(s[0], s[1], 1))))
	for i := range view {
		view[i] = byte(r.random.Uint64())
	}
	return errnoSuccess
}

func (r *run) fdStat(s []uint64) uint64 {
	if uint32(s[0]) > fdStderr {
		return errnoBadFile
	}
	const characterDevice, readAndWrite = 2, 1<<1 | 1<<6
	r.fill(s[1], 24, []byte{0: characterDevice, 8: readAndWrite, 23: 0})
	return errnoSuccess
}

func (r *run) fdRead(s []uint64) uint64 {
	if uint32(s[0]) != fdStdin {
		return errnoBadFile
	}
	if r.stdio == nil {
		return r.store(s[3], 4, 0)
	}
	before := len(r.stdio.in)
	for vectors := r.records(s[1], s[2], 8); len(vectors) > 0; vectors = vectors[8:] {
		vector := binary.LittleEndian.Uint64(vectors)
		r.fill(vector, vector>>32, r.stdio.in)
		r.stdio.in = r.stdio.in[min(vector>>32, uint64(len(r.stdio.in))):]
	}
	return r.store(s[3], 4, uint64(before-len(r.stdio.in)))
}

func (r *run) fdWrite(s []uint64) uint64 {
	fd, written := uint32(s[0]), 0
	if fd != fdStdout && fd != fdStderr {
		return errnoBadFile
	}
	for vectors := r.records(s[1], s[2], 8); len(vectors) > 0; vectors = vectors[8:] {
		vector := binary.LittleEndian.Uint64(vectors)
		text := r.read(vector, vector>>32)
		r.charge(len(text) / abi.CopyBytes)
		if fd == fdStdout && r.stdio != nil {
			r.writeAnswer(text)
		} else {
			r.writeLog(text, fd == fdStderr)
		}
		written += len(text)
	}
	return r.store(s[3], 4, uint64(written))
}

// pollOneoff reports that all that the guest waits for has happened.
func (r *run) pollOneoff(s []uint64) uint64 {
	const subscriptionSize, eventSize = 48, 32
	at := s[1]
	for waits := r.records(s[0], s[2], subscriptionSize); len(waits) > 0; waits = waits[subscriptionSize:] {
		event := [eventSize]byte{10: waits[8]} // the type
		copy(event[:8], waits)                 // the guest's own tag
		r.fill(at, eventSize, event[:])
		at += eventSize
	}
	return r.store(s[3], 4, s[2])
}
