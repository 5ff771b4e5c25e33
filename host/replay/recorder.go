package replay

import (
	"log/slog"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// A batch is stored after batchDelay, or once it has batchSize bytes.
const (
	batchDelay = 250 * time.Millisecond
	batchSize  = 256 << 10
)

// A Recorder stores calls in batches. It is no part of their decision: when it fails, they go on, and it logs that.
type Recorder struct {
	ledger *ledger.Ledger
	log    *slog.Logger

	storing sync.Mutex // taken first, so that Flush returns only once every earlier batch is stored
	mu      sync.Mutex
	batch   batchWriter
	terms   config.Replay
}

// NewRecorder returns a recorder that does nothing until it is given a call.
func NewRecorder(l *ledger.Ledger, log *slog.Logger) *Recorder { return &Recorder{ledger: l, log: log} }

// A Take is one call as the gate judged it.
type Take struct {
	ID       string
	Question *call.Question
	Tape     *Tape
	Rules    *policy.Set
	// Shown is the definition that the client was shown, if that is not the server's own.
	Shown  jsontree.Value
	Vetoed bool
}

// Add records a call, unless the rules came to no decision on it.
func (r *Recorder) Add(terms config.Replay, take Take) {
	if !take.Tape.final() {
		return
	}
	record := take.record()
	r.mu.Lock()
	if len(r.batch.bytes) == 0 {
		time.AfterFunc(batchDelay, r.Flush)
	}
	record.code(&r.batch)
	full := len(r.batch.bytes) >= batchSize
	r.terms = terms
	r.mu.Unlock()
	if full {
		r.Flush()
	}
}

func (t Take) record() *Record {
	q, d := t.Question, &t.Tape.decision
	r := &Record{
		ID: t.ID, Time: q.Time, Was: Ruling{d.Verdict, d.Rule, d.Code}, Kind: q.Kind, Server: q.Server, Name: q.Name,
		Principal: q.Caller.Principal, Client: q.Caller.Client, Scopes: q.Caller.Scopes, Groups: q.Caller.Groups,
		Tokens: q.Tokens, Vetoed: t.Vetoed,
	}
	r.keepPast(d.Basis, t.Rules)
	arguments, definition, schema := q.Input().Raw(), q.Definition.Raw(), t.Shown.Get("inputSchema").Raw()
	if r.TooLarge = len(arguments)+len(definition)+len(schema)+len(d.Preview.Raw())+t.Tape.size > MaxRecord; r.TooLarge {
		return r
	}
	r.Arguments, r.Definition, r.Schema, r.Facts = string(arguments), string(definition), string(schema), t.Tape.facts
	if d.Preview.Exists() && d.Preview != call.PreviewToCome {
		r.Preview, r.Profile = string(d.Preview.Raw()), string(q.Profile[:])
	}
	return r
}

// Flush stores the calls that are held.
func (r *Recorder) Flush() {
	r.storing.Lock()
	defer r.storing.Unlock()
	r.mu.Lock()
	batch, terms := r.batch.bytes, r.terms
	r.batch = batchWriter{}
	r.mu.Unlock()
	if len(batch) == 0 {
		return
	}
	if err := r.ledger.KeepRecording(batch, terms.Keep, terms.MaxSize); err != nil {
		r.log.Error("some calls could not be recorded for replay", "cause", err)
	}
}
