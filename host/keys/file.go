package keys

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

func newLine() []byte {
	secret := make([]byte, secretSize)
	rand.Read(secret)
	return fmt.Appendf(nil, "%x\n", secret)
}

// Create writes a new key to path unless there is one. Of several processes that race, one wins, and none sees half a file.
func Create(path string) error {
	err := publish(path, newLine(), os.Link)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Grow adds a new secret to the key's file, and returns it. The caller keeps others from doing so at the same time,
// and flushes the folder.
func (k *Key) Grow() (*Secret, error) {
	var text []byte
	known := k.Secrets()
	for _, s := range known {
		text = fmt.Appendf(text, "%x\n", s.raw)
	}
	if err := publish(k.Path, append(text, newLine()...), os.Rename); err != nil {
		return nil, fmt.Errorf("cannot add a secret to %s: %w", k.Path, err)
	}
	grown := k.Secrets()
	if len(grown) == len(known) {
		return nil, fmt.Errorf("%s changed while a secret was added to it: try again", k.Path)
	}
	return grown[len(known)], nil
}

func publish(path string, text []byte, place func(draft, path string) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "key-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return place(draft.Name(), path)
}
