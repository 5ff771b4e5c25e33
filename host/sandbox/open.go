package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A vetted path has no links in it. os.Root would follow one that was put there afterwards, to a protected
// file inside the root, so these functions follow none: what they open is what was vetted.

var (
	errChanged   = errors.New("it changed while it was being opened: try again")
	errNotFolder = errors.New("it is not a folder, or lies under something that is not")
	errNotFile   = errors.New("it is not a regular file")
)

// openFolder opens the folder at path. With create, it makes what is missing.
func (s *Server) openFolder(path string, create bool) (*os.Root, error) {
	atPath, err := os.Lstat(s.dir)
	if held, heldErr := s.root.Stat("."); err != nil || heldErr != nil || !os.SameFile(held, atPath) {
		return nil, errors.New("the sandbox's folder has been moved or replaced: restart tollgate")
	}
	folder, err := s.root.OpenRoot(".")
	for name := range strings.SplitSeq(path, string(filepath.Separator)) {
		if err == nil && name != "." {
			parent := folder
			folder, err = descend(parent, name, create)
			parent.Close()
		}
	}
	return folder, err
}

func descend(parent *os.Root, name string, create bool) (*os.Root, error) {
	if create {
		if err := parent.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	seen, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	} else if !seen.IsDir() {
		return nil, errNotFolder
	}
	folder, err := parent.OpenRoot(name + "/.") // with the dot, a FIFO fails and does not wait for a writer
	if err != nil {
		return nil, err
	}
	if opened, err := folder.Stat("."); err != nil || !os.SameFile(seen, opened) {
		folder.Close()
		return nil, errChanged
	}
	return folder, nil
}

// openFile opens the regular file at path for reading.
func (s *Server) openFile(path string) (*os.File, fs.FileInfo, error) {
	folder, err := s.openFolder(filepath.Dir(path), false)
	if err != nil {
		return nil, nil, err
	}
	defer folder.Close()
	seen, err := folder.Lstat(filepath.Base(path))
	if err != nil {
		return nil, nil, err
	} else if !seen.Mode().IsRegular() {
		return nil, nil, errNotFile
	}
	file, err := folder.OpenFile(filepath.Base(path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	opened, err := file.Stat()
	switch {
	case err != nil || !opened.Mode().IsRegular() || !os.SameFile(seen, opened):
		err = errChanged
	case s.own().HardLinked(opened):
		err = errProtected
	default:
		return file, opened, nil
	}
	file.Close()
	return nil, nil, err
}
