package ledger

import (
	"context"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/store"
)

const (
	checkpointsFolder = "checkpoints"
	checkpointEvery   = 2 * time.Second
	checkpointRetry   = time.Minute
	// checkpointAtExit bounds the wait for a backlog, such as that of a log from before there were checkpoints.
	checkpointAtExit = 2 * time.Second
	pruneEvery       = time.Hour
)

// Keeping says what a gateway does with its log, beyond signing it.
type Keeping struct {
	// Retain, if positive, is the age at which events are pruned.
	Retain time.Duration
	// Signed is given the newest checkpoint every few seconds, and Failed each failure to sign or prune. Neither may block.
	Signed func(audit.Checkpoint)
	Failed func(error)
}

// Keep puts k in force.
func (l *Ledger) Keep(k Keeping) { l.keeping.Store(&k) }

func (l *Ledger) newLog(stateDir string) *audit.Log {
	l.Keep(Keeping{Signed: func(audit.Checkpoint) {}, Failed: func(error) {}})
	return &audit.Log{
		DB: l.db, Key: l.key, Checkpoints: audit.Folder(filepath.Join(stateDir, checkpointsFolder)), Now: l.now,
		Write: func(do func(store.Tx, *audit.Writer) error) error {
			return l.write(func(x *txn) error { return do(x.Tx, x.log) })
		},
	}
}

// keepLog signs and prunes, off the path of any call. Pruning has a goroutine of its own, since it may take long.
func (l *Ledger) keepLog(ctx context.Context) {
	l.background.Go(func() { l.repeat(ctx, pruneEvery, l.prune) })
	l.repeat(ctx, checkpointEvery, l.sign)
}

func (l *Ledger) repeat(ctx context.Context, every time.Duration, do func(context.Context) error) {
	for pause := checkpointEvery; ; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		pause = every
		if err := do(ctx); err != nil && ctx.Err() == nil {
			l.logFailures.Add(1)
			l.keeping.Load().Failed(err)
			pause = max(every, checkpointRetry)
		}
	}
}

// LogFailures counts the times that the log could not be signed or pruned.
func (l *Ledger) LogFailures() int64 { return l.logFailures.Load() }

func (l *Ledger) sign(ctx context.Context) error {
	c, err := l.Checkpoint(ctx)
	l.noteRotation()
	if err == nil && c.Size > 0 {
		l.keeping.Load().Signed(c)
	}
	return err
}

func (l *Ledger) prune(ctx context.Context) (err error) {
	if retain := l.keeping.Load().Retain; retain > 0 {
		_, err = l.log.Prune(ctx, l.now().Add(-retain))
	}
	return err
}

// signAtExit leaves nothing unsigned that this process has written. A failure takes nothing from what it has done.
func (l *Ledger) signAtExit() {
	l.queue.Lock()
	wrote := l.queue.members != nil
	l.queue.Unlock()
	if !wrote {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), checkpointAtExit)
	defer cancel()
	if err := l.sign(ctx); err != nil {
		l.keeping.Load().Failed(err)
	}
}

// Checkpoint signs all events that have been committed. It must not be called from inside a write.
func (l *Ledger) Checkpoint(ctx context.Context) (audit.Checkpoint, error) {
	return l.log.Checkpoint(ctx)
}

// Bundle writes the events that f picks, in a form that can be checked with the public key alone.
func (l *Ledger) Bundle(ctx context.Context, out io.Writer, f audit.Filter) error {
	return l.log.Bundle(ctx, out, f)
}

// Receipt writes the bundle of one call or request.
func (l *Ledger) Receipt(ctx context.Context, out io.Writer, id string) error {
	return l.log.Receipt(ctx, out, id)
}

// PublicKeys returns the key in force, and then the retired ones.
func (l *Ledger) PublicKeys() ([]audit.PublicKey, error) { return l.log.PublicKeys() }

// Restored logs that an older database was put back on purpose, so that verification passes and says so.
// It first voids the requests and grants that were open in that.
func (l *Ledger) Restored(ctx context.Context, reason string) error {
	if err := l.write(func(x *txn) error { _, err := x.voidOpen(); return err }); err != nil {
		return err
	}
	return l.log.Restored(ctx, reason)
}

// Reindex builds the log's index anew.
func (l *Ledger) Reindex(ctx context.Context) (audit.Checkpoint, error) { return l.log.Reindex(ctx) }

// Kept returns the first and the last event of the log.
func (l *Ledger) Kept() (first, last int64, err error) { return l.log.Kept() }

// Bodies streams the audit log as it is stored.
func (l *Ledger) Bodies(ctx context.Context, f audit.Filter) iter.Seq2[[]byte, error] {
	return audit.Bodies(ctx, l.db, f)
}

// Follow calls show with f narrowed to the log as it is, and then to each part that is added.
func (l *Ledger) Follow(ctx context.Context, f audit.Filter, show func(audit.Filter) error) error {
	return audit.Follow(ctx, l.db, f, show)
}

// Verify checks the whole audit log against its checkpoints and those given, and that it has every event of which there is a note.
func (l *Ledger) Verify(ctx context.Context, outside ...string) (audit.Report, error) {
	report, err := l.log.Verify(ctx, outside...)
	if err != nil || !report.Valid {
		return report, err
	}
	lost, err := l.lostEvent(report.Restored)
	if lost.Seq != 0 {
		report.Valid, report.Fault = false, &audit.Fault{Seq: lost.Seq, Kind: audit.RolledBack, Reason: fmt.Sprintf(
			"event %d was noted outside the database, and is gone: the log was cut off, or an older database was restored", lost.Seq)}
	}
	return report, err
}
