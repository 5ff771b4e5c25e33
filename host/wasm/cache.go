package wasm

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/wasm/meter"
)

// A cache is a folder with an entry for each program, or "" for none. An entry is a folder that holds the rewritten
// module, wazero's machine code and a checksum of both. It appears whole, by a rename, so processes need no lock.
type cache string

const (
	entryPrefix = "wasm-"
	meteredFile = "metered.wasm"
	sumFile     = "sum"
	maxEntries  = 32 // a Go module's is some 25 MB
)

func openCache(dir string) (cache, error) {
	if dir == "" || os.MkdirAll(dir, 0o700) != nil {
		return "", nil
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil {
		err = checkPrivate(dir)
	}
	if err != nil {
		return "", fmt.Errorf("the cache of compiled plugins is not safe to use: %w", err)
	}
	return cache(dir), nil
}

// compile returns a module's code. An entry that is damaged or cannot be written costs time, and never fails the load.
func (c cache) compile(ctx context.Context, key programKey, binary []byte) (code, error) {
	entry := filepath.Join(string(c), fmt.Sprintf("%s%s-%d-%d", entryPrefix, key.digest, key.maxMemory, meter.Version))
	if key.profile {
		entry += "-profile"
	}
	if c != "" {
		if cached, err := readEntry(ctx, entry); err == nil || ctx.Err() != nil {
			return cached, err
		}
	}
	if len(binary) > 1<<20 { // compiling takes 40 times a module's size, which a quiet process would keep for minutes
		defer func() { go debug.FreeOSMemory() }()
	}
	metered, err := meter.Rewrite(ctx, binary, meter.Options{MaxMemory: key.maxMemory, Profile: key.profile})
	if err != nil {
		return code{}, err
	}
	if c != "" {
		if fresh, err := c.writeEntry(ctx, entry, metered); err == nil || ctx.Err() != nil {
			return fresh, err
		}
	}
	return compile(ctx, metered, "")
}

func readEntry(ctx context.Context, entry string) (code, error) {
	want, err := os.ReadFile(filepath.Join(entry, sumFile))
	if err != nil {
		return code{}, err
	}
	sound := make(chan bool, 1)
	go func() {
		sum, err := checksum(entry)
		sound <- err == nil && bytes.Equal(sum, want)
	}()
	metered, err := os.ReadFile(filepath.Join(entry, meteredFile))
	if err != nil || !<-sound {
		return code{}, fs.ErrInvalid
	}
	_ = os.Chtimes(entry, time.Time{}, time.Now()) // for prune
	return compile(ctx, metered, entry)
}

func (c cache) writeEntry(ctx context.Context, entry string, metered []byte) (code, error) {
	draft, err := os.MkdirTemp(string(c), entryPrefix+"draft-")
	if err != nil {
		return code{}, err
	}
	defer os.RemoveAll(draft)
	fresh, err := compile(ctx, metered, draft)
	if err != nil {
		return code{}, err
	}
	if seal(draft, metered) == nil {
		_ = os.RemoveAll(entry)
		_ = os.Rename(draft, entry) // fails if another process has just written the same
		c.prune()
	}
	return fresh, nil
}

func seal(draft string, metered []byte) error {
	if err := os.WriteFile(filepath.Join(draft, meteredFile), metered, 0o600); err != nil {
		return err
	}
	sum, err := checksum(draft)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(draft, sumFile), sum, 0o600)
}

// checksum finds damage, not tampering. wazero's own leaves out the table that says where functions start.
func checksum(entry string) ([]byte, error) {
	sum, files := crc32.New(crc32.MakeTable(crc32.Castagnoli)), os.DirFS(entry)
	err := fs.WalkDir(files, ".", func(name string, info fs.DirEntry, err error) error {
		if err != nil || info.IsDir() || name == sumFile {
			return err
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(sum, file)
		return err
	})
	return sum.Sum(nil), err
}

// prune removes the entries that have gone unused the longest, and with them drafts that a crash left.
func (c cache) prune() {
	var entries []fs.FileInfo
	all, _ := os.ReadDir(string(c))
	for _, entry := range all {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), entryPrefix) {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range entries[min(len(entries), maxEntries):] {
		_ = os.RemoveAll(filepath.Join(string(c), old.Name()))
	}
}
