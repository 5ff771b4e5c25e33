package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxText fits a 64 MiB message even if JSON takes six bytes for each one.
const maxText = 10 << 20

var errTooLarge = fmt.Errorf("it is over the limit of %d MiB of text", maxText>>20)

func (s *Server) list(path string, meta *metadata) (string, error) {
	names, err := s.names(path)
	if err != nil {
		return "", err
	}
	for i, name := range names {
		if quoted := strconv.Quote(name); len(quoted) != len(name)+2 || name != strings.TrimSpace(name) {
			names[i] = quoted
		}
	}
	meta.Count = new(len(names))
	return strings.Join(names, "\n"), nil
}

// names returns the sorted names in a folder.
func (s *Server) names(path string) ([]string, error) {
	folder, err := s.openFolder(path, false)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	file, err := folder.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var names []string
	for size := 0; size <= maxText; {
		more, err := file.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			slices.Sort(names)
			return names, nil
		} else if err != nil {
			return nil, err
		}
		names = append(names, more...)
		for _, name := range more {
			size += len(name) + len(`""\n`)
		}
	}
	return nil, errTooLarge
}

func (s *Server) read(path string, meta *metadata) (string, error) {
	file, _, err := s.openFile(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxText+1))
	switch {
	case err != nil:
		return "", err
	case len(text) > maxText:
		return "", errTooLarge
	case !utf8.Valid(text):
		return "", errors.New("it is not UTF-8 text")
	}
	meta.Bytes = new(len(text))
	return string(text), nil
}

func (s *Server) write(path string, content []byte, meta *metadata) (string, error) {
	if !utf8.Valid(content) {
		return "", errors.New("the content has half of a surrogate pair, which UTF-8 cannot hold: send whole characters")
	}
	folder, err := s.openFolder(filepath.Dir(path), true)
	if err != nil {
		return "", err
	}
	defer folder.Close()
	if err := replace(folder, filepath.Base(path), content); err != nil {
		return "", err
	}
	meta.Bytes = new(len(content))
	return fmt.Sprintf("Wrote %d bytes to %q.", len(content), meta.Path), nil
}

// replace renames a whole new file over name. So a failure leaves the old one, and no link, hard or soft, is written through.
func replace(folder *os.Root, name string, content []byte) error {
	mode := fs.FileMode(0o666)
	old, err := folder.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return errNotFile
	case old.Mode()&0o200 == 0:
		return errors.New("it is read-only")
	default:
		mode = old.Mode().Perm()
	}
	draft := ".tollgate-" + rand.Text()
	file, err := folder.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err == nil && old != nil {
		err = file.Chmod(mode) // which the umask narrowed
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = folder.Rename(draft, name)
	}
	if err != nil {
		_ = folder.Remove(draft) // the write's own error says more
	}
	return err
}
