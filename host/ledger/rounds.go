package ledger

import (
	"bytes"
	"encoding/base64"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// roundLife is how long a client has to come back with the input that a server asked for.
const roundLife = 10 * time.Minute

const startAgain = ": start the call again, without requestState and inputResponses"

var (
	errForeignState = errors.New("the requestState was not issued for this call, with these arguments" + startAgain)
	errExpiredState = errors.New("the requestState has expired" + startAgain)
)

// A round is the right to one further round trip. The client holds it as its requestState:
// the round as JSON, a newline and the server's own state, sealed under the call's digest, in base64.
type round struct {
	ID      string
	Number  int
	Call    string
	Request string // the one that the first round reserved, if any
	Expires time.Time
	// Exceeded names the limits that the first round passed.
	Exceeded []string `json:",omitempty"`
}

func roundPlace(digest call.Digest) []byte { return append([]byte("round "), digest[:]...) }

// Continue takes the place of Finish when the server has asked for input. It returns the state that opens the next round,
// once, in any process on this store. ServerState is the server's requestState as JSON, or nil.
func (l *Ledger) Continue(t *Ticket, serverState []byte) string {
	if t.state != Permitted || t.finished {
		return "" // which starts a call anew
	}
	ended := l.now()
	next := round{ID: newID(), Number: 2, Call: t.id, Request: t.request, Expires: ended.Add(roundLife), Exceeded: t.exceeded}
	if t.round != nil {
		next.Number = t.round.Number + 1
	}
	_ = l.endRound(t, call.InputRequired, call.Answer{}, ended) // it is written once the store is back, and no round runs before that
	plain := append(append(call.Marshal(next), '\n'), serverState...)
	return base64.RawURLEncoding.EncodeToString(l.key.Seal(plain, roundPlace(t.digest)))
}

func (l *Ledger) resume(c *call.Call, state string) (*Ticket, error) {
	resumed := *c
	t := &Ticket{call: &resumed, digest: c.Digest(), round: new(round)}
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(state)
	if err != nil {
		return nil, errForeignState
	}
	plain, err := l.key.Unseal(sealed, roundPlace(t.digest))
	head, serverState, _ := bytes.Cut(plain, []byte("\n"))
	if err != nil || json.Unmarshal(head, t.round) != nil {
		return nil, errForeignState
	}
	if !l.now().Before(t.round.Expires) {
		return nil, errExpiredState
	}
	if t.id, resumed.Round.State = t.round.Call, nil; len(serverState) > 0 {
		resumed.Round.State = serverState
	}
	return t, nil
}

// laterRound admits a call that has run before. It never waits for a person, since the server's state would go stale.
func (a *admission) laterRound() error {
	t, d := a.ticket, a.decision
	denied := d.Verdict != call.Allow && d.Verdict != call.Review
	if a.ctx.Err() != nil && !denied {
		return nil
	}
	refuse := func(code call.Code, reason string) error {
		return a.tell(Denied, nil, call.Notice{Verdict: call.Deny, Rule: d.Rule, Code: code, Reason: reason})
	}
	switch fresh, err := a.spend(t.round); {
	case err != nil:
		return err
	case !fresh:
		return refuse(call.CodeBadState, "the requestState has been used, or has expired"+startAgain)
	}
	bound, err := a.binding(t.blinded)
	if err != nil {
		return err
	}
	r, err := a.begun()
	if err != nil {
		return err
	}
	if r != nil && len(r.Demands) == 0 {
		if err := a.findGrants(); err != nil {
			return err
		}
	}
	cause := CodeRulesChanged
	switch {
	case denied:
		err = refuse(d.Code, d.Reason)
	case r != nil && r.Binding && a.outdated(r) == CodePreviewChanged: // or a client could stall in one round, and change the target for the next
		cause = CodePreviewChanged
		err = refuse(cause, "its preview is no longer the one that was approved"+startAgain)
	case r != nil && r.Binding && a.outdated(r) == "":
		return a.reserve(r, t.round.ID, t.round.Expires)
	case r != nil && bound == nil && (d.Verdict == call.Allow || a.grants != nil):
		r.Reserve(t.id, a.now)
		return a.move(Permitted, r, call.Notice{Verdict: call.Allow, Rule: d.Rule, Code: d.Code})
	case bound == nil && t.round.Request == "" && d.Verdict == call.Allow:
		return a.unbound()
	default:
		err = refuse(CodeRulesChanged, "the call now needs a review that it has not had"+startAgain)
	}
	if err != nil || r == nil {
		return err
	}
	r.End(review.Failed, a.now) // no round can follow, so nobody should wait for one
	e := about(r, audit.Outcome, cause)
	e.Call, e.Outcome = t.id, call.Failed
	return a.change(r, e)
}

// begun returns the request that the call's first round reserved, if the call still holds it.
func (a *admission) begun() (*review.Request, error) {
	t := a.ticket
	if t.round.Request == "" {
		return nil, nil
	}
	r, err := a.load(t.round.Request)
	if r == nil || err != nil || r.State != review.Executing || r.Call != t.id {
		return nil, err
	}
	return r, nil
}

// binding returns the request that binds the calls with a digest, or nil.
func (x *txn) binding(digest string) (*review.Request, error) {
	id, err := x.Binding(digest)
	if id == "" {
		return nil, err
	}
	r, err := x.load(id)
	if r == nil || !r.Binding {
		return nil, err
	}
	return r, err
}

// spend marks a round as used, and reports false if it was used before. A mark need not outlive its round.
func (x *txn) spend(r *round) (bool, error) {
	if !x.now.Before(r.Expires) {
		return false, nil
	}
	if noted, err := x.notes.has(r.ID); noted || err != nil {
		return false, err
	}
	if spent, err := store.Int(x.Tx, "SELECT count(*) FROM spent_rounds WHERE id = $1", r.ID); spent > 0 || err != nil {
		return false, err
	}
	if err := x.Tx.Exec("DELETE FROM spent_rounds WHERE expires <= $1", x.now.UnixMicro()); err != nil {
		return false, err
	}
	return true, x.Tx.Exec("INSERT INTO spent_rounds (id, expires) VALUES ($1, $2)", r.ID, r.Expires.UnixMicro())
}
