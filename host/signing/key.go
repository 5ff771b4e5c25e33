package signing

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// NewKey writes a private key to path, for its owner alone, and the public one beside it. It overwrites nothing.
func NewKey(name, path string) (public string, err error) {
	private, public, err := note.GenerateKey(rand.Reader, name)
	if err != nil || CheckKey(public) != nil {
		return "", fmt.Errorf(`%q cannot name a key: use text with no space or "+", such as a domain`, name)
	}
	if err := create(path, private, 0o600); err != nil {
		return "", err
	}
	if err := create(PublicPath(path), public, 0o644); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return public, nil
}

// PublicPath returns the file that holds the public half of the private key at path.
func PublicPath(path string) string { return strings.TrimSuffix(path, ".key") + ".pub" }

func create(path, line string, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and a key is never overwritten: name another file", path)
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
