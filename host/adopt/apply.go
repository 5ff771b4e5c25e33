package adopt

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"
)

// A backup is a folder in the state folder with three files, and the last to be written is its origin.
const (
	backupsFolder = "backups"
	beforeFile    = "before"
	afterFile     = "after"
	originFile    = "origin" // holds the path of the client's config
)

// Apply writes tollgate's config first, so that no client ever names a server that is not there, and then
// each client's file. A file that fails is left whole, with its Error set.
func (p *Plan) Apply() error {
	var state string
	if p.text != nil {
		var err error
		if state, err = p.own.write(p.text); err != nil {
			return err
		}
	}
	for _, f := range p.Files {
		if len(f.Changes) == 0 {
			continue
		}
		if err := f.apply(state); err != nil {
			f.Error = err.Error()
		} else {
			p.Applied = true
		}
	}
	return nil
}

// apply reads the file afresh, since a client may have rewritten it while the user read the plan.
// It keeps a backup under state, if that is given.
func (f *File) apply(state string) error {
	before, doc, err := f.place.read()
	if err != nil {
		return err
	}
	after := f.exact
	if after == nil || !bytes.Equal(before, f.read) {
		if after, err = f.edit(doc); err != nil {
			return err
		}
	}
	if state != "" {
		if f.Backup, err = backUp(state, f.Path, before, after); err != nil {
			return fmt.Errorf("%s is unchanged, since no backup could be made: %w", f.Path, err)
		}
	}
	if now, err := readFile(f.Path); err != nil || !bytes.Equal(now, before) {
		return fmt.Errorf("%s is being written by another program: quit the client, and run this again", f.Path)
	}
	if err := writeFile(f.Path, after); err != nil {
		return fmt.Errorf("%s is unchanged (%w): make its folder writable, and run this again", f.Path, err)
	}
	return nil
}

func (f *File) edit(doc document) ([]byte, error) {
	left := slices.Clone(doc.entries())
	for _, change := range f.Changes {
		i := slices.IndexFunc(left, func(e *entry) bool {
			return e.sameName(change.entry) && reflect.DeepEqual(e.values, change.entry.values)
		})
		if i < 0 {
			return nil, fmt.Errorf("%q in %s has changed meanwhile: run this again", change.Entry, f.Path)
		}
		doc.set(left[i], change.fields)
		left = slices.Delete(left, i, i+1)
	}
	text := doc.bytes()
	if _, err := f.place.parse(text); err != nil {
		return nil, fmt.Errorf("%s is unchanged, since its layout would not survive the edit: put each key of a server on a line of its own", f.Path)
	}
	return text, nil
}

func backUp(state, origin string, before, after []byte) (string, error) {
	parent := filepath.Join(state, backupsFolder)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, time.Now().UTC().Format("2006-01-02T150405.000000-"))
	if err != nil {
		return "", err
	}
	backup := filepath.Join(dir, beforeFile)
	if err := errors.Join(writeFile(backup, before), writeFile(filepath.Join(dir, afterFile), after)); err != nil {
		return "", err
	}
	return backup, writeFile(filepath.Join(dir, originFile), []byte(origin))
}
