package audit

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Restore is the log's own record that an older database was put back on purpose.
type Restore struct {
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	// Signed is how many events the newest checkpoint covered then. Those from Seq up to it were lost.
	Signed int64  `json:"signed"`
	Reason string `json:"reason"`
}

// An excuse says that checkpoints from before a deliberate restore need not match the log.
type excuse struct {
	until      time.Time
	generation int
}

// covers asks for a secret as new as the checkpoint's, so that a retired one excuses nothing that came after it.
// A checkpoint names the last restore of its log, so that it is known to be later than that whatever the clock said.
func (e excuse) covers(c Checkpoint) bool {
	return !c.Time.After(e.until) && c.restored.Before(e.until) && c.generation <= e.generation
}

// Restored logs that the database was put back on purpose. That takes the key, which whoever rolls it back in secret lacks.
// Checkpoints from before now need no longer match the log, and new ones are signed again.
func (g *Log) Restored(ctx context.Context, reason string) error {
	newest, err := g.newestKept()
	if err != nil {
		return err
	}
	end, err := g.walkTo(ctx, math.MaxInt64)
	if err != nil {
		return fmt.Errorf("no restore excuses a log that fails by itself: %w", err)
	}
	times := []time.Time{g.Now().UTC(), newest.Time, newest.restored.Add(time.Microsecond), end.excuse.until.Add(time.Microsecond)}
	u := upkeep{Signed: newest.Size, Excused: slices.MaxFunc(times, time.Time.Compare)}
	err = g.Write(func(tx store.Tx, w *Writer) error {
		tx.Flush()
		secrets := g.Key.Secrets()
		if last := secrets[len(secrets)-1]; last.Generation > w.secret.Generation { // the backup is from before a rotation
			if err := g.rotate(tx, w, last); err != nil {
				return err
			}
		}
		return w.Append(&Event{Type: Restored, Time: g.Now(), Reason: reason, Details: call.Marshal(u)})
	})
	if err == nil {
		_, err = g.Checkpoint(ctx)
	}
	return err
}

// abandonIfExcused deals with a checkpoint that the log does not match.
func (g *Log) abandonIfExcused(ctx context.Context, c Checkpoint) error {
	switch w, err := g.walkTo(ctx, math.MaxInt64); {
	case err != nil:
		return err
	case w.excuse.covers(c):
		return g.Checkpoints.abandon(c)
	}
	return fmt.Errorf("the log lacks events that were signed at %s: run `tollgate audit verify`", c.Time.Format(time.RFC3339))
}
