package audit

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// prunedPerWrite keeps calls from waiting long. Each batch ends at a waypoint, so the log verifies between any two.
const prunedPerWrite = 8 * blockSize

// Prune deletes the oldest events, up to the first that is not older than before, and returns how many.
// It deletes only what is sound and signed, and first logs how far it will go: so it can hide no edit, gap or cut.
func (g *Log) Prune(ctx context.Context, before time.Time) (pruned int64, err error) {
	var w *walk
	var x extent
	err = g.steadily(func() (err error) {
		w, x, err = g.walkOld(ctx, before)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("nothing was pruned: %w", err)
	}
	end := w.waypoint()
	if end.Seq == x.base {
		return 0, nil
	}
	details := call.Marshal(upkeep{Through: end.Seq, Before: before.UTC()})
	err = g.Write(func(_ store.Tx, w *Writer) error {
		return w.Append(&Event{Type: Pruned, Time: g.Now(), Details: details})
	})
	if err == nil {
		_, err = g.Checkpoint(ctx)
	}
	for done := x.base; err == nil && done < end.Seq; {
		next := min(end.Seq, (done/prunedPerWrite+1)*prunedPerWrite)
		if err = cmp.Or(g.Write(func(tx store.Tx, _ *Writer) error { return deleteThrough(tx, next, end) }), ctx.Err()); err == nil {
			done, pruned = next, next-x.base
		}
	}
	return pruned, err
}

// walkOld walks over the signed events that are older than before.
func (g *Log) walkOld(ctx context.Context, before time.Time) (*walk, extent, error) {
	signed, err := g.Checkpoint(ctx)
	if err != nil {
		return nil, extent{}, err
	}
	w, x, err := g.start(ctx)
	if err != nil {
		return nil, x, err
	}
	var next digest
	for l, err := range links(ctx, g.DB, span{x.base + 1, signed.Size}, false) {
		if err != nil {
			return nil, x, err
		}
		if next.read(l.body); !next.when().Before(before) {
			break
		}
		if fault := w.step(l); fault != nil {
			return nil, x, fault
		}
	}
	return w, x, nil
}

// start returns a walk from where the log begins. A start that was cut off must not pass for one that was pruned.
func (g *Log) start(ctx context.Context) (*walk, extent, error) {
	w, x, err := g.resume(0)
	if w == nil {
		return nil, x, cmp.Or(err, errIndex)
	}
	if x.base > 0 {
		err = g.checkPruned(ctx, x.base)
	}
	return w, x, err
}

// checkPruned fails unless the log says that it was pruned up to base. Of two processes that prune at once, the last to say so may go less far.
func (g *Log) checkPruned(ctx context.Context, base int64) error {
	var vouched int64
	for found, err := range matching(ctx, g.DB, Filter{Type: Pruned, Newest: true}) {
		if err != nil {
			return err
		}
		w, err := g.walkTo(ctx, found.seq)
		if err != nil {
			return err
		}
		if vouched = max(vouched, w.pruned); vouched >= base {
			return nil
		}
	}
	return missingStart(vouched, base)
}

func deleteThrough(tx store.Tx, seq int64, end *waypoint) error {
	if seq == end.Seq {
		if err := end.put(tx); err != nil {
			return err
		}
	}
	if err := dropIndex(tx, 0, seq); err != nil {
		return err
	}
	return tx.Exec("DELETE FROM events WHERE seq <= $1", seq)
}
