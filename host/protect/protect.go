// Package protect knows the gateway's own files, and where a path really leads.
// When it cannot tell where that is, it says so and never guesses.
package protect

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A Set is the gateway's own files and folders. It does not change, and is safe for concurrent use.
type Set struct {
	own     map[string]bool // by key; true for what is, or may become, a folder
	above   map[string]bool // by key: each folder and link on the way to something in own
	longest int             // of the keys in own
	paths   []string
	home    string
}

// New protects the given files and folders, which need not exist yet.
func New(paths ...string) *Set {
	s := &Set{own: map[string]bool{}, above: map[string]bool{}}
	s.home, _ = os.UserHomeDir() // without one, no path starts with ~
	for _, path := range paths {
		if path != "" {
			s.add(path)
		}
	}
	return s
}

func (s *Set) add(path string) {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	s.paths = append(s.paths, path)
	spellings := []string{path}
	end, err := follow(path, func(step string, _ bool) { s.addAbove(step) })
	if err == nil { // else the gateway cannot reach it either, and the given spelling is all there is
		spellings = append(spellings, end.path)
	}
	for _, spelling := range spellings {
		key := keyOf(spelling)
		s.own[string(key)] = end.info == nil || end.info.IsDir()
		s.longest = max(s.longest, len(key))
		s.addAbove(spelling)
	}
}

func (s *Set) addAbove(path string) {
	for key := keyOf(path); ; key = parent(key) {
		s.above[string(key)] = true
		if len(key) == 0 {
			return
		}
	}
}

// covers reports whether key is protected, and returns the part of it below the protected folder.
func (s *Set) covers(key []byte) (below []byte, ok bool) {
	for i := range min(len(key), s.longest) + 1 {
		if i == len(key) || key[i] == '/' {
			if folder, ok := s.own[string(key[:i])]; ok && (folder || i == len(key)) {
				return key[i:], true
			}
		}
	}
	return nil, false
}

// HardLinked reports whether file has several names, of which one is a protected file
// or lies directly in a protected folder.
func (s *Set) HardLinked(file fs.FileInfo) bool {
	if !file.Mode().IsRegular() || hasOneName(file) {
		return false
	}
	same := func(info fs.FileInfo, err error) bool { return err == nil && os.SameFile(file, info) }
	for _, path := range s.paths {
		if same(os.Stat(path)) {
			return true
		}
		entries, _ := os.ReadDir(path) // none in a file, or in a folder that is yet to be made
		for _, entry := range entries {
			if same(entry.Info()) {
				return true
			}
		}
	}
	return false
}

// MkdirTemp makes a new folder in the first protected folder that takes one.
// Unlike the system's temporary folder, no server may be pointed at it. The caller removes it.
func (s *Set) MkdirTemp(pattern string) (string, error) {
	for _, path := range s.paths {
		if folder, err := os.MkdirTemp(path, pattern); err == nil {
			return folder, nil
		}
	}
	return "", errors.New("tollgate can write to none of its own folders: check that the state folder exists and has room")
}
