//go:build unix

package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// checkOwner keeps root from leaving files in another user's state folder, which that user's gateway could not read.
// It goes by a file that it makes, since some mounts give every file one owner.
func checkOwner(state string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	theirs, err := os.Stat(filepath.Join(state, notesFolder))
	if err != nil || ownerOf(theirs) == 0 {
		return nil //nolint:nilerr // no gateway has run here
	}
	trial, err := os.CreateTemp(state, "owner-")
	if err != nil {
		return err
	}
	mine, err := trial.Stat()
	if err := errors.Join(err, trial.Close(), os.Remove(trial.Name())); err != nil || ownerOf(mine) == ownerOf(theirs) {
		return err
	}
	return fmt.Errorf("%s belongs to the user %d, who could not read what root writes there: run this with `sudo -Hu '#%[2]d'`", state, ownerOf(theirs))
}

func ownerOf(file os.FileInfo) uint32 { return file.Sys().(*syscall.Stat_t).Uid }
