package ledger

import (
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A txn is the write transaction in progress, and what the last one left known.
type txn struct {
	review.Table
	log          *audit.Writer
	notes        notes
	roster       Roster
	now          time.Time
	clockChecked bool
	secret       *keys.Secret // in force
	signed       atomic.Int64 // the newest generation of secret that has signed a checkpoint, which any goroutine may read
	changes      []review.Change

	// requested holds every digest that a request binds as of the head seen, and maybe some that are gone,
	// so that a call with any other digest needs no query. It is loaded anew when it outgrows limit.
	requested map[string]bool
	seen      audit.Head
	limit     int

	where whereabouts

	revision      int64 // of the stored policies
	revisionKnown bool
}

// news finds what has changed after a head, or at all if the log has lost that: each digest that a request binds, and
// an empty one for an epoch, a session or a pointer. After an @ it gives the revision of the stored policies.
// It is one statement, since with several processes most calls need it.
const news = `SELECT digest FROM requests WHERE binding = 1 AND seq > coalesce((SELECT seq FROM events WHERE seq = $1 AND mac = $2), 0)
	UNION ALL SELECT '' FROM spans_changed WHERE seq > coalesce((SELECT seq FROM events WHERE seq = $1 AND mac = $2), 0)
	UNION ALL SELECT '@' || CAST(max(revision) AS TEXT) FROM policy_set HAVING count(*) > 0`

func (x *txn) begin(tx store.Tx, clock func() time.Time) error {
	if err := x.log.Begin(tx); err != nil { // whose query is the first, and so waits for the lock
		return err
	}
	if err := x.followSecret(); err != nil {
		return err
	}
	x.Tx, x.now, x.clockChecked, x.changes = tx, clock(), false, x.changes[:0]
	if x.where.uncommitted {
		x.where = whereabouts{}
	}
	head := x.log.Head()
	if head == x.seen && len(x.requested) < x.limit {
		return nil // every new request appends an event, and nobody else has
	}
	anew := head.Seq <= x.seen.Seq || len(x.requested) >= x.limit
	if anew {
		x.requested, x.seen, x.limit, x.where = map[string]bool{}, audit.Head{}, 0, whereabouts{}
	}
	digests, err := store.Texts(tx, news, x.seen.Seq, x.seen.MAC[:])
	if err != nil {
		return err
	}
	x.revision, x.revisionKnown = 0, true
	for _, digest := range digests {
		if digest == "" {
			x.where = whereabouts{}
		} else if digest[0] == '@' {
			x.revision, _ = strconv.ParseInt(digest[1:], 10, 64) // what is no number fits no edition
		} else {
			x.requested[digest] = true
		}
	}
	if x.seen = head; anew {
		x.limit = 2*len(digests) + 1024
	}
	return nil
}

func (x *txn) record(e audit.Event) error {
	if e.Time.IsZero() {
		e.Time = x.now
	}
	if err := x.stamp(&e); err != nil {
		return err
	}
	return x.log.Append(&e)
}

// change logs e and stores r as e leaves it. No request changes its state in any other way.
// It is flushed, so that no crash of the database gives the number of a change that others have seen to another.
func (x *txn) change(r *review.Request, e audit.Event) error {
	x.Tx.Flush()
	if err := x.record(e); err != nil {
		return err
	}
	isNew := r.Seq == 0
	r.Seq = x.log.Head().Seq
	if r.Binding {
		x.requested[r.Digest] = true
	}
	x.changes = append(x.changes, review.Change{ID: r.ID, Seq: r.Seq})
	if isNew {
		r.Number = r.Seq
		return x.Add(r)
	}
	return x.Put(r)
}

// about starts an event that concerns r.
func about(r *review.Request, eventType string, code call.Code) audit.Event {
	return audit.Event{
		Type: eventType, Code: code, Request: r.ID, Digest: r.Digest,
		Principal: r.Principal, Kind: r.Kind, Server: r.Server, Tool: r.Tool,
	}
}

// load returns a request as it stands now, or nil if it is gone. One that was tampered with is logged and deleted,
// and one that was put back after its approval was spent or revoked is void.
func (x *txn) load(id string) (*review.Request, error) {
	if err := x.checkClock(); err != nil {
		return nil, err
	}
	r, err := x.Get(id)
	if errors.Is(err, review.ErrDamaged) {
		return nil, errors.Join(x.record(audit.Event{Type: audit.Lapse, Request: id, Code: CodeDamaged}), x.remove(id))
	}
	if r == nil || err != nil {
		return r, err
	}
	switch used, err := x.notes.used(r); {
	case err != nil:
		return nil, err
	case used:
		r.End(review.Void, x.now)
		return r, x.change(r, about(r, audit.Rollback, CodeRolledBack))
	}
	if !r.Due(x.now) {
		return r, nil
	}
	was := r.State
	switch {
	case !r.Age(x.now):
		return nil, x.remove(id)
	case r.State == was:
		return r, x.Put(r)
	case r.State == review.Expired:
		return r, x.change(r, about(r, audit.Lapse, CodeExpired))
	}
	e := about(r, audit.Outcome, CodeLost)
	e.Call, e.Outcome = r.Call, call.Unknown
	return r, x.change(r, e)
}

func (x *txn) remove(id string) error {
	x.changes = append(x.changes, review.Change{ID: id, Seq: x.log.Head().Seq})
	return x.Delete(id)
}
