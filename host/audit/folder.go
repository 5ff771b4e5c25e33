package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/natefinch/atomic"
)

// A Folder keeps checkpoints outside the database, each in a file named for its size. Any number of processes may share it.
type Folder string

const checkpointSuffix = ".checkpoint"

func (dir Folder) path(size int64) string {
	return filepath.Join(string(dir), fmt.Sprintf("%016d%s", size, checkpointSuffix))
}

// sizes returns those of the checkpoints, smallest first.
func (dir Folder) sizes() (sizes []int64, err error) {
	entries, err := os.ReadDir(string(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		size, _ := strconv.ParseInt(strings.TrimSuffix(entry.Name(), checkpointSuffix), 10, 64)
		if entry.Name() == filepath.Base(dir.path(size)) && entry.Type().IsRegular() {
			sizes = append(sizes, size)
		}
	}
	return sizes, err
}

// newest returns up to n checkpoints, the largest last. One that is not sound is a *Fault.
func (dir Folder) newest(n int, trusted []PublicKey) ([]Checkpoint, error) {
	sizes, err := dir.sizes()
	var all []Checkpoint
	for _, size := range sizes[max(0, len(sizes)-n):] {
		text, err := os.ReadFile(dir.path(size))
		if errors.Is(err, fs.ErrNotExist) {
			return dir.newest(n, trusted) // a newer one has taken its place
		} else if err != nil {
			return nil, err
		}
		c, err := openCheckpoint(string(text), trusted)
		if err != nil {
			return nil, &Fault{size, BadCheckpoint, fmt.Sprintf("%s is not a checkpoint of this log: %v. Once you know why, move it away", dir.path(size), err)}
		}
		all = append(all, c)
	}
	return all, err
}

// keep stores c, and thins out the older ones: they lie twice as far apart with each step back.
func (dir Folder) keep(c Checkpoint) error {
	err := os.MkdirAll(string(dir), 0o700)
	if err == nil {
		err = atomic.WriteFile(dir.path(c.Size), strings.NewReader(c.Note))
	}
	if err != nil {
		return fmt.Errorf("cannot keep a checkpoint: %w", err)
	}
	sizes, _ := dir.sizes() // what stays now goes next time
	older, _ := slices.BinarySearch(sizes, c.Size)
	for i := 1; i < older; i++ {
		if bits.Len64(uint64(c.Size-sizes[i])) == bits.Len64(uint64(c.Size-sizes[i-1])) {
			_ = os.Remove(dir.path(sizes[i]))
		}
	}
	return nil
}

// abandon keeps c as a record of what a restore has lost, and takes it out of use.
func (dir Folder) abandon(c Checkpoint) error {
	err := os.Rename(dir.path(c.Size), fmt.Sprintf("%s.abandoned-%d", dir.path(c.Size), c.Time.Unix()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // another process was first
	}
	return err
}
