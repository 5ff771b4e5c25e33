package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// keptNotes is how many notes stay however old they seem, since the clock may have jumped ahead.
const keptNotes = 1000

// notes is the folder with a file for each approval that was spent or revoked, and each grant that was revoked.
// It lies outside the database, so that putting back an older copy of that brings none of them back.
type notes string

type note struct {
	name    string
	written time.Time
	// Head is the event that the note repeats. After Until, what it is about has expired anyway.
	Head  audit.Head
	Until time.Time
}

// approvalName changes when an approval is given back, so that each name is spent once.
func approvalName(r *review.Request) string { return fmt.Sprintf("%s.%d", r.ID, r.Unsent) }

// used reports whether r seems to have an approval to come or to spend, though that has been spent or revoked.
func (dir notes) used(r *review.Request) (bool, error) {
	if r.State != review.Pending && r.State != review.Approved {
		return false, nil
	}
	return dir.has(approvalName(r))
}

func (dir notes) has(name string) (bool, error) {
	_, err := os.Stat(filepath.Join(string(dir), name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (dir notes) make() error { return os.MkdirAll(string(dir), 0o700) }

// put returns once n is on disk. It fails if there is a note of that name.
func (dir notes) put(n note) error {
	file, err := os.OpenFile(filepath.Join(string(dir), n.name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = file.Write(call.Marshal(n))
		err = errors.Join(err, file.Sync(), file.Close(), syncFolder(string(dir)))
	}
	if err != nil {
		return fmt.Errorf("cannot keep a note beside the database: %w", err)
	}
	return nil
}

func syncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot flush a folder, and flushes a file's name with the file
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// all returns the notes, oldest first. It leaves out one that is half written or has just been pruned.
func (dir notes) all() (all []note, err error) {
	entries, err := os.ReadDir(string(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		n := note{name: entry.Name(), written: info.ModTime()}
		if text, err := os.ReadFile(filepath.Join(string(dir), n.name)); err == nil && json.Unmarshal(text, &n) == nil {
			all = append(all, n)
		}
	}
	slices.SortFunc(all, func(a, b note) int { return a.written.Compare(b.written) })
	return all, err
}

func (dir notes) prune(now time.Time) {
	all, _ := dir.all() // what stays now goes next time
	for _, n := range all[:max(0, len(all)-keptNotes)] {
		if now.After(n.Until) {
			_ = os.Remove(filepath.Join(string(dir), n.name))
		}
	}
}

// lostEvent returns the newest of the events noted since a deliberate restore that the log does not have, or the zero Head.
func (l *Ledger) lostEvent(restored time.Time) (lost audit.Head, err error) {
	all, err := l.notes.all()
	if err != nil {
		return lost, err
	}
	err = l.db.Read(func(tx store.Tx) error {
		for _, n := range all {
			if found, err := n.Head.In(tx); err != nil {
				return err
			} else if !found && n.written.Add(l.db.Skew()).After(restored) && l.now().Before(n.Until.Add(review.HistoryLife)) {
				lost = n.Head
			}
		}
		return nil
	})
	return lost, err
}

// checkNotes logs a rollback, once, ends what that may have brought back, and prunes.
func (l *Ledger) checkNotes() {
	l.notes.prune(l.now())
	lost, _ := l.lostEvent(time.Time{}) // `audit verify` names the cause of a failure
	if lost.Seq != 0 {
		for e := range l.Events(context.Background(), audit.Filter{Type: audit.Restored, Last: 1}) {
			lost, _ = l.lostEvent(e.Time)
		}
	}
	if lost.Seq == 0 {
		return
	}
	logged := note{name: fmt.Sprintf("rollback.%x", lost.MAC[:8]), Until: l.now()}
	if done, _ := l.notes.has(logged.name); done {
		return
	}
	err := l.write(func(x *txn) error {
		if _, err := x.voidOpen(); err != nil { // also what another replica has spent, of which there is no note here
			return err
		}
		err := x.record(audit.Event{Type: audit.Rollback, Details: call.Marshal(map[string]int64{"lost": lost.Seq})})
		logged.Head = x.log.Head()
		return err
	})
	if err == nil {
		_ = l.notes.put(logged) // without it, the rollback is logged again
	}
}
