package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/natefinch/atomic"
	"github.com/rogpeppe/go-internal/lockedfile"
)

// A summary is a note without its content.
type summary struct {
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	Author  string    `json:"author"`
	Created time.Time `json:"created"`
}

type note struct {
	summary
	Content string `json:"content"`
}

// A store is the path of a JSON file of notes, oldest first.
type store string

func (s store) read() (notes []note, err error) {
	text, err := os.ReadFile(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))); len(text) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(text, &notes); err != nil {
		return nil, fmt.Errorf("the data file is not a JSON list of notes, and was left as it is: mend or move it (%w)", err)
	}
	return notes, nil
}

// change replaces the file in one step, under a lock, since each client starts a process of its own.
func (s store) change(edit func([]note) ([]note, error)) error {
	unlock, err := lockedfile.MutexAt(string(s) + ".lock").Lock()
	if err != nil {
		return err
	}
	defer unlock()
	notes, err := s.read()
	if err != nil {
		return err
	}
	if notes, err = edit(notes); err != nil {
		return err
	}
	text, err := json.MarshalIndent(notes, "", "  ")
	if err != nil {
		return err
	}
	// The new file takes the old one's mode, and is 0600 if there is none.
	if err := os.Chmod(string(s), 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomic.WriteFile(string(s), bytes.NewReader(text))
}
