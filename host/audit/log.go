package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Log signs, verifies, proves and prunes the events of one database. It is safe for concurrent use.
type Log struct {
	DB          *store.DB
	Key         *keys.Key
	Checkpoints Folder
	// Write runs do in a write transaction, maybe more than once, with a Writer that has begun.
	Write func(do func(store.Tx, *Writer) error) error
	Now   func() time.Time

	signing sync.Mutex
	signed  Head // the end of the log when latest was the newest checkpoint
	latest  Checkpoint
}

const (
	// blocksPerWrite keeps calls from waiting long behind the index.
	blocksPerWrite = 4
	// maxUnsigned keeps a process that stops in the middle of a backlog from losing much work.
	maxUnsigned = 256 * blockSize
)

// errConflict is what advance says of a log that is not the one in the newest checkpoint.
var errConflict = errors.New("conflict")

// Checkpoint indexes and signs all events that have been committed. It signs nothing on top of a broken chain or
// against the newest checkpoint, which therefore stays as evidence.
func (g *Log) Checkpoint(ctx context.Context) (Checkpoint, error) {
	g.signing.Lock()
	defer g.signing.Unlock()
	var end Head
	err := g.DB.Read(func(tx store.Tx) (err error) {
		end, _, err = lastLink(tx, "")
		return err
	})
	if err != nil || end == g.signed && g.latest.Note != "" {
		return g.latest, err
	}
	err = g.steadily(func() error {
		for {
			kept, err := g.newestKept()
			if err != nil {
				return err
			}
			g.signed, g.latest = Head{Seq: -1}, kept
			if err := g.advance(ctx); !errors.Is(err, errConflict) {
				return err
			}
			if err := g.abandonIfExcused(ctx, g.latest); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return Checkpoint{}, fmt.Errorf("cannot sign a checkpoint: %w", err)
	}
	return g.latest, nil
}

// steadily runs do again if it failed while another process pruned, since that may be why.
func (g *Log) steadily(do func() error) error {
	before, err := g.extent()
	for err == nil {
		if err = do(); err == nil {
			break
		}
		after, failed := g.extent()
		if failed == nil && after.base > before.base {
			before, err = after, nil
		}
	}
	return err
}

func (g *Log) extent() (x extent, err error) {
	err = g.DB.Read(func(tx store.Tx) error {
		x, err = measure(tx)
		return err
	})
	return x, err
}

// resume starts a walk at the newest waypoint at or before seq, or else where the log begins. It is nil if that waypoint is not sound.
func (g *Log) resume(seq int64) (w *walk, x extent, err error) {
	err = g.DB.Read(func(tx store.Tx) error {
		if x, err = measure(tx); err != nil {
			return err
		}
		start, err := x.waypointBy(tx, seq)
		if err != nil {
			return err
		}
		m, err := getWaypoint(tx, g.Key, start)
		if m != nil {
			w = walkFrom(g.Key, m)
		}
		return err
	})
	return w, x, err
}

// walkTo returns a walk that has just passed the event at seq, or else the last.
func (g *Log) walkTo(ctx context.Context, seq int64) (*walk, error) {
	w, x, err := g.resume(seq - 1)
	if w == nil {
		return nil, cmp.Or(err, errIndex)
	}
	for l, err := range links(ctx, g.DB, span{w.head.Seq + 1, min(seq, x.last)}, false) {
		if err != nil {
			return nil, err
		}
		if fault := w.step(l); fault != nil {
			return nil, fault
		}
	}
	return w, nil
}

// advance walks from g.latest to the end of the log, and moves g.latest there.
func (g *Log) advance(ctx context.Context) error {
	kept, from := g.latest, g.latest.Size
	if from == 0 {
		from = math.MaxInt64
	}
	w, x, err := g.resume(from)
	switch {
	case err != nil:
		return err
	case w == nil:
		return errIndex
	case kept.Size > x.last || kept.Size > 0 && kept.Size == w.head.Seq && !w.matches(kept):
		return errConflict
	}
	var blocks []*waypoint
	for l, err := range links(ctx, g.DB, span{w.head.Seq + 1, x.last}, false) {
		if err != nil {
			return err
		}
		if fault := w.step(l); fault != nil {
			return fault
		}
		if l.seq == kept.Size && !w.matches(kept) {
			return errConflict
		}
		if l.seq%blockSize == 0 && l.seq > x.indexed {
			blocks = append(blocks, w.waypoint())
		}
		if len(blocks) == blocksPerWrite {
			if err := g.save(w, blocks, l.seq >= g.latest.Size+maxUnsigned); err != nil {
				return err
			}
			blocks = nil
		}
	}
	if w.head.Seq < kept.Size {
		return errConflict
	}
	if err := g.save(w, blocks, w.head.Seq > g.latest.Size); err != nil {
		return err
	}
	if g.signed = w.head; g.latest.Size == 0 {
		g.latest = w.checkpoint(g.Now()) // of nothing, which is not worth a file
	}
	return nil
}

// save stores the index of blocks, and may sign as far as w has come. The log is flushed first: a checkpoint that outlived
// its events in a power cut would be a false alarm.
func (g *Log) save(w *walk, blocks []*waypoint, signs bool) error {
	if !signs && blocks == nil {
		return nil
	}
	err := g.Write(func(tx store.Tx, _ *Writer) error {
		for _, m := range blocks {
			if err := m.putBlock(tx, g.Key); err != nil {
				return err
			}
		}
		if !signs {
			return nil
		}
		if kept, err := w.head.In(tx); !kept { // a database server may have crashed since they were read
			return cmp.Or(err, errors.New("the newest events are gone again"))
		}
		tx.Flush()
		return tx.Exec("UPDATE audit_signed SET size = $1 WHERE size < $1", w.head.Seq)
	})
	if err != nil || !signs {
		return err
	}
	g.latest = w.checkpoint(g.Now())
	return g.Checkpoints.keep(g.latest)
}

// Reindex builds the index anew.
func (g *Log) Reindex(ctx context.Context) (Checkpoint, error) {
	g.signing.Lock()
	g.signed = Head{Seq: -1}
	err := g.Write(func(tx store.Tx, _ *Writer) error {
		x, err := measure(tx)
		if err != nil {
			return err
		}
		return dropIndex(tx, x.base, 1<<48)
	})
	g.signing.Unlock()
	if err != nil {
		return Checkpoint{}, err
	}
	return g.Checkpoint(ctx)
}

// Kept returns the first and the last event that the database holds. The last of an empty log is 0.
func (g *Log) Kept() (first, last int64, err error) {
	x, err := g.extent()
	return x.base + 1, x.last, err
}

// newestKept returns the newest checkpoint outside the database, or the zero one.
func (g *Log) newestKept() (Checkpoint, error) {
	kept, err := g.Checkpoints.newest(1, ownKeys(g.Key))
	if kept == nil {
		return Checkpoint{}, err
	}
	return kept[0], err
}
