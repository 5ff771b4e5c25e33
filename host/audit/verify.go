package audit

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/store"
	"github.com/tollgate-mcp/tollgate/internal/progress"
)

// A verification is one pass over the whole log.
type verification struct {
	*Log
	*walk
	extent
	report Report

	ahead      []Checkpoint // those not yet reached, smallest first
	unmatched  []Checkpoint
	unchecked  int   // checkpoints of events that have been pruned
	matched    int64 // the size of the newest checkpoint that matched before any did not
	misindexed int64
}

// Verify checks every link of the log, its index, and that it holds all that its own checkpoints and those from outside
// have signed. A log that fails is a Report, and an error means that it could not be read.
func (g *Log) Verify(ctx context.Context, outside ...string) (Report, error) {
	var v verification
	err := g.steadily(func() error {
		v = verification{Log: g}
		return v.run(ctx, outside)
	})
	fault, failed := errors.AsType[*Fault](err)
	if err != nil && !failed {
		return Report{}, err
	}
	r := v.report
	r.Valid, r.Fault, r.Unproven = !failed, fault, v.unproven(len(outside))
	if v.walk != nil {
		r.Events, r.Head, r.Pruned = v.head.Seq-v.base, hex.EncodeToString(v.head.MAC[:]), v.base
		r.Restores, r.Restored = v.restores, v.excuse.until
	}
	return r, nil
}

// run reads the checkpoints before the log, so that none is of an event that was committed too late to be seen.
func (v *verification) run(ctx context.Context, outside []string) (err error) {
	trusted := ownKeys(v.Key)
	if v.ahead, err = v.Checkpoints.newest(math.MaxInt, trusted); err != nil {
		return err
	}
	for i, text := range outside {
		c, err := openCheckpoint(text, trusted)
		if err != nil {
			return &Fault{0, BadCheckpoint, fmt.Sprintf("outside checkpoint %d is not one of this log: %v", i+1, err)}
		}
		v.ahead = append(v.ahead, c)
	}
	slices.SortFunc(v.ahead, func(a, b Checkpoint) int { return cmp.Compare(a.Size, b.Size) })

	if v.walk, v.extent, err = v.resume(0); err != nil {
		return err
	}
	if v.walk == nil {
		var claimed upkeep // it cannot be checked, and only helps to name the event
		for l := range picked(ctx, v.DB, Filter{Type: Pruned, Newest: true, Last: 1}) {
			_, claimed = upkeepOf(l.body)
		}
		return missingStart(claimed.Through, v.base)
	}
	v.compare()
	verifying := progress.Begin("verifying the log").Of(v.last - v.base)
	defer verifying.End()
	for l, err := range links(ctx, v.DB, span{math.MinInt64, v.last}, false) {
		if err != nil {
			return err
		}
		if fault := v.step(l); fault != nil {
			return fault
		}
		verifying.Add(1)
		v.compare()
		if err := v.compareIndex(); err != nil {
			return err
		}
	}
	return v.conclude()
}

// compare settles the checkpoints that the walk has reached.
func (v *verification) compare() {
	for ; len(v.ahead) > 0 && v.ahead[0].Size <= v.head.Seq; v.ahead = v.ahead[1:] {
		switch c := v.ahead[0]; {
		case c.Size < v.base:
			v.unchecked++
		case !v.matches(c):
			v.unmatched = append(v.unmatched, c)
		default:
			if v.report.Signed = c.Size; v.unmatched == nil {
				v.matched = c.Size
			}
		}
	}
}

// compareIndex leaves out a block that pruning has cut, whose index no search uses.
func (v *verification) compareIndex() error {
	seq := v.head.Seq
	if seq%blockSize != 0 || seq > v.indexed || seq-blockSize < v.base || v.misindexed != 0 {
		return nil
	}
	return v.DB.Read(func(tx store.Tx) error {
		stored, err := v.waypoint().isStored(tx, v.Key)
		if !stored {
			v.misindexed = seq - blockSize + 1
		}
		return err
	})
}

// conclude judges a chain that has no broken link.
func (v *verification) conclude() error {
	contrary := slices.Concat(v.unmatched, v.ahead)
	lost := slices.DeleteFunc(contrary, v.excuse.covers)
	if v.report.Excused = len(contrary) - len(lost); len(lost) > 0 {
		return v.loss(lost[0], lost[len(lost)-1])
	}
	if v.pruned < v.base {
		return missingStart(v.pruned, v.base)
	}
	if seq := v.misindexed; seq != 0 {
		return &Fault{seq, BadIndex, fmt.Sprintf("the events are sound, but their index from %d on is not, so a search may miss some: run `tollgate audit reindex`", seq)}
	}
	return nil
}

// missingStart is the fault of a log that begins after base, though it accounts for pruning only up to vouched.
func missingStart(vouched, base int64) *Fault {
	if vouched >= base {
		return &Fault{base + 1, Misplaced, fmt.Sprintf("event %d does not follow on from the pruned ones: it was inserted, or their hashes were edited", base+1)}
	}
	return &Fault{vouched + 1, Missing, fmt.Sprintf("event %d is missing, and was not pruned: the log begins at %d", vouched+1, base+1)}
}

// loss tells a cut from a rollback: a database that only lost events still says that they were signed.
func (v *verification) loss(first, newest Checkpoint) error {
	var remembered int64
	err := v.DB.Read(func(tx store.Tx) (err error) {
		remembered, err = store.Int(tx, "SELECT size FROM audit_signed")
		return err
	})
	if err != nil {
		return err
	}
	fault, signed := &Fault{Seq: v.head.Seq + 1}, first.Time.Format(time.RFC3339)
	if first.Size > v.head.Seq {
		fault.Reason = fmt.Sprintf("the log ends at event %d, but %d were signed at %s", v.head.Seq, newest.Size, newest.Time.Format(time.RFC3339))
	} else {
		fault.Seq = max(v.matched, v.base) + 1
		fault.Reason = fmt.Sprintf("events %d to %d are not those that were signed at %s", fault.Seq, first.Size, signed)
	}
	if remembered >= newest.Size {
		fault.Kind, fault.Reason = CutOff, fault.Reason+": its end was cut off or written anew"
	} else {
		fault.Kind, fault.Reason = RolledBack, fault.Reason+": an older database was put back. If that was meant, run `tollgate audit restored`"
	}
	return fault
}

func (v *verification) unproven(outside int) string {
	text := "No checkpoint covers the log, so it cannot show that its newest events were cut off, or that an older database was put back."
	if v.report.Signed > 0 {
		text = fmt.Sprintf("It cannot show that events after number %d were cut off, since no checkpoint covers them.", v.report.Signed)
	}
	if outside == 0 {
		text += " Someone who can write the state folder could replace the log and its checkpoints alike: compare a checkpoint that was kept elsewhere."
	} else {
		text += " Someone who holds the key could rewrite what no outside checkpoint covers."
	}
	if v.report.Excused > 0 {
		text += fmt.Sprintf(" The log does NOT match %d of the checkpoints. It says that a backup was restored at %s, which whoever holds the key can say.",
			v.report.Excused, v.excuse.until.Format(time.RFC3339))
	}
	if v.base > 0 {
		text += fmt.Sprintf(" Events up to %d were pruned, so nothing shows what they held, and %d of the checkpoints could not be compared.", v.base, v.unchecked)
	}
	return text
}
