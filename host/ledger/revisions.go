package ledger

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

const revisionsFolder = "policies"

// revisions is the folder with a file named for the newest revision that was seen.
type revisions string

func (l *Ledger) revisions() revisions {
	return revisions(filepath.Join(filepath.Dir(string(l.notes)), revisionsFolder))
}

func (dir revisions) newest() (newest int64, err error) {
	entries, err := os.ReadDir(string(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	for _, entry := range entries {
		revision, _ := strconv.ParseInt(entry.Name(), 10, 64) // any other file counts as 0
		newest = max(newest, revision)
	}
	return newest, err
}

// NotePolicies notes outside the database that a sound set has had this revision, so that an older one is never believed.
func (l *Ledger) NotePolicies(revision int64) error {
	dir := l.revisions()
	floor, err := dir.newest()
	if err != nil || revision <= floor {
		return err
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	err = notes(dir).put(note{name: strconv.FormatInt(revision, 10)})
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	_ = os.Remove(filepath.Join(string(dir), strconv.FormatInt(floor, 10))) // one that stays does no harm
	return nil
}
