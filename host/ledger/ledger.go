// Package ledger is the gateway's memory. It admits calls, each in one transaction over the requests and the audit log,
// and it alone mints permits: only after the decision is committed, and for an approval only once.
// Any number of processes may share a store.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Ledger is safe for concurrent use.
type Ledger struct {
	db          *store.DB
	key         *keys.Key
	log         *audit.Log
	keeping     atomic.Pointer[Keeping]
	logFailures atomic.Int64
	minter      *permit.Minter
	notes       notes
	replicated  bool // other gateways may have other state folders
	onRequest   atomic.Pointer[func(review.Request)]

	queue    queue
	txn      txn          // belongs to whoever leads the queue
	inFlight atomic.Int64 // calls that are permitted and not finished
	waiters  waiters
	outcomes outcomes
	// running maps each lease of this process to when it was last renewed.
	running   sync.Map
	lastMarks sync.Map                  // by principal
	ruleSet   atomic.Pointer[ruleSetID] // the last that was asked for

	stop       context.CancelFunc
	stopped    <-chan struct{}
	background sync.WaitGroup
}

// Open opens the store. A gateway gives its minter, and the store is made if it is not there.
// A command that admits nothing gives nil, and nothing is made.
func Open(ctx context.Context, s config.Storage, minter *permit.Minter) (*Ledger, error) {
	return open(ctx, s, minter, minter != nil)
}

// Create is Open for a command that admits nothing, but has something to store before any gateway has run.
func Create(ctx context.Context, s config.Storage) (*Ledger, error) {
	return open(ctx, s, nil, true)
}

func open(ctx context.Context, s config.Storage, minter *permit.Minter, create bool) (*Ledger, error) {
	db, key, err := connect(s, create)
	if err != nil {
		return nil, err
	}
	if err := checkMoved(db, s); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return over(ctx, db, key, s, minter)
}

// over returns the ledger of an open database, or closes that.
func over(ctx context.Context, db *store.DB, key *keys.Key, s config.Storage, minter *permit.Minter) (*Ledger, error) {
	l := &Ledger{db: db, key: key, minter: minter, notes: notes(filepath.Join(s.State, notesFolder)), replicated: s.Database != ""}
	watched, err := l.lastChange()
	if err == nil && minter != nil {
		err = l.notes.make()
	}
	if err := errors.Join(err, checkKey(db, key)); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	l.log = l.newLog(s.State)
	l.txn = txn{Table: review.Table{Key: key}, log: audit.NewWriter(key), notes: l.notes}
	l.noteRotation()
	l.waiters = waiters{byRequest: map[string][]*waiter{}, news: make(chan struct{}, 1)}
	l.outcomes.first, l.outcomes.full = make(chan struct{}, 1), make(chan struct{}, 1)
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.stopped, l.queue.transaction = ctx.Done(), contained(l.runGroup)
	if minter != nil {
		l.background.Go(func() { l.tend(ctx, watched) })
		l.background.Go(func() { l.listen(ctx) })
		l.background.Go(func() { l.writeOutcomesLazily(ctx) })
		l.background.Go(func() { l.keepLog(ctx) })
	}
	return l, nil
}

// checkKey keeps a gateway with the wrong key from spoiling the chain.
func checkKey(db *store.DB, key *keys.Key) error {
	var ids []string
	list := func(tx store.Tx) (err error) {
		ids, err = store.Texts(tx, "SELECT id FROM keys")
		return err
	}
	err := db.Read(list)
	if err == nil && len(ids) == 0 {
		err = db.Write(func(tx store.Tx) error {
			if err := list(tx); err != nil || len(ids) > 0 {
				return err
			}
			secrets := key.Secrets() // a new log begins under the newest, since the others may have been retired
			ids = []string{key.ID}
			return tx.Exec("INSERT INTO keys (id) VALUES ($1), ($2) ON CONFLICT DO NOTHING", key.ID, secrets[len(secrets)-1].ID)
		})
	}
	if err == nil && !slices.Contains(ids, key.ID) {
		return fmt.Errorf("the database was written with the key %q, but this gateway has %q: restore the right one", ids[0], key.ID)
	}
	if i := slices.IndexFunc(ids, func(id string) bool { return key.Secret(id) == nil }); i >= 0 {
		return audit.ErrLacksSecret(ids[i])
	}
	return err
}

// Close writes the outcomes that are still held, and flushes and signs the log.
func (l *Ledger) Close() (err error) {
	l.stop()
	l.background.Wait()
	if l.minter != nil {
		l.markTime()
		err = l.writeOutcomes(true)
	}
	l.signAtExit()
	return errors.Join(err, l.db.Close())
}

// Record logs an event of the gateway's own. The details are encoded as JSON, and must hold no arguments or secrets.
func (l *Ledger) Record(_ context.Context, eventType string, details any) error {
	e := audit.Event{Type: eventType}
	if details != nil {
		e.Details = call.Marshal(details)
	}
	return l.write(func(x *txn) error { return x.record(e) })
}

type ruleSetID struct {
	digest call.Digest
	id     string
}

// RuleSetID returns what the log calls a rule set. It is keyed, since the digest covers settings that may be secret.
func (l *Ledger) RuleSetID(digest call.Digest) string {
	last := l.ruleSet.Load()
	if last == nil || last.digest != digest {
		last = &ruleSetID{digest: digest}
		last.id = l.key.Blind(last.digest[:])
		l.ruleSet.Store(last)
	}
	return last.id
}

// Refuse logs the denial of a call that never reached the rules, and returns the id under which it did.
func (l *Ledger) Refuse(_ context.Context, caller *call.Caller, name string, code call.Code) (id string, err error) {
	e := audit.Event{Type: audit.Decision, Call: newID(), Principal: caller.Principal, Tool: shorten(name), Verdict: call.Deny.String(), Code: code}
	return e.Call, l.write(func(x *txn) error { return x.record(e) })
}

// shorten makes a name that an agent or a server chose fit for the log.
func shorten(name string) string {
	const maxName = 200
	return call.Shorten(name, maxName)
}

// Events streams the audit log.
func (l *Ledger) Events(ctx context.Context, f audit.Filter) iter.Seq2[audit.Event, error] {
	return audit.Events(ctx, l.db, f)
}

// Verdicts counts the decisions in n spans of the given width, the first of which begins at start.
func (l *Ledger) Verdicts(ctx context.Context, start time.Time, width time.Duration, n int) ([]audit.Bucket, error) {
	return audit.Verdicts(ctx, l.db, start, width, n)
}

func (l *Ledger) read(do func(review.Table) error) error {
	return l.db.Read(contained(func(tx store.Tx) error { return do(review.Table{Tx: tx, Key: l.key}) }))
}
