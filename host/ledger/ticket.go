package ledger

import (
	"errors"
	"math/rand/v2"
	"regexp"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
)

// A Ticket is one caller's passage through the gate. It is not safe for concurrent use.
type Ticket struct {
	call    *call.Call
	id      string
	digest  call.Digest
	blinded string     // the digest as it is stored
	round   *round     // nil in a call's first round
	key     string     // the idempotency key as it is stored, if any
	only    string     // the one request that the ticket may join, if it came from Join
	stamp   call.Stamp // under which it was permitted
	standing
	finished bool
	// paid is what the call was charged, and exceeded names the limits that it passed.
	paid     []payment
	exceeded []string
}

// A standing is what the last Admit told a ticket.
type standing struct {
	admitted bool
	state    State
	// request is the one that the ticket has joined, as it was after the event seq.
	request string
	seq     int64
}

// Ticket reads all of c's arguments, to tell which calls are identical to it.
// State is empty in a call's first round, and after that what Continue returned. The error is for the client.
func (l *Ledger) Ticket(c *call.Call, state string) (*Ticket, error) {
	if state != "" {
		return l.resume(c, state)
	}
	return newTicket(c), nil
}

func newTicket(c *call.Call) *Ticket { return &Ticket{call: c, id: newID(), digest: c.Digest()} }

// Join returns a ticket for c that can only spend, wait for or learn the end of the request with the given id.
// It never opens a request, and never runs c on the rules' word alone. The call is made from what Stored returned.
func (l *Ledger) Join(c *call.Call, id string) *Ticket {
	t := newTicket(c)
	t.only = id
	return t
}

var idempotencyKey = regexp.MustCompile(`^[A-Za-z0-9._:-]{8,128}$`)

// SetKey gives t an idempotency key, before its first Admit. For 24 hours, the principal's calls with that key
// get the outcome of the first, or are refused if they differ from it. The error is for the client.
func (l *Ledger) SetKey(t *Ticket, key string) error {
	if !idempotencyKey.MatchString(key) {
		return errors.New("the idempotency key is not valid: use 8 to 128 letters, digits and . _ : -")
	}
	if t.round != nil || t.only != "" {
		return nil // it is tied to its request already
	}
	sum := call.DigestOf([]byte("idempotency key"), []byte(t.call.Caller.Principal), []byte(key))
	t.key = l.key.Blind(sum[:])
	return nil
}

// ID returns the id that the call has in the audit log.
func (t *Ticket) ID() string { return t.id }

// newID returns 80 random bits in letters that are hard to mistake. An id is no secret: knowing one grants nothing.
func newID() string {
	const letters = "0123456789abcdefghjkmnpqrstvwxyz"
	var id [16]byte
	for i := range id {
		id[i] = letters[rand.Uint32()%32]
	}
	return string(id[:])
}

// A State is where Admit leaves a call. The zero State denies.
type State uint8

// The states.
const (
	Denied         State = iota // by the rules, or because no request could be opened
	Permitted                   // Permit is set: run the call, then Finish or Continue
	Waiting                     // for a person, or for the identical call that is running
	Rejected                    // by a reviewer, or its approval was revoked
	Expired                     // the request that the call had joined ran out unused
	Shared                      // the request's call has run, and Answer is set
	OutcomeUnknown              // the request's call may have run, and no answer is known
	Settled                     // the request's call is over, and Notice says how it ended, but there is no answer to give

	// From here on nothing is recorded: admit the call again, with a decision that has what this one lacked.

	NeedsRules   // the stored policies that are now in force
	NeedsPast    // the marks and limits in Past
	NeedsPreview // the call's preview
	NeedsAdvice  // the word of its providers
)

// An Admission is the ledger's word on a call.
type Admission struct {
	State  State
	Permit *permit.Permit
	Answer *call.Answer
	// Notice is what to tell the agent. Its ID is the request's if there is one, else the call's.
	Notice call.Notice
	Past   call.Past
	// Marks must be committed again before anything of the call reaches its caller, since they may have ended or been cleared by then.
	Marks []call.Mark
}

// The codes that the ledger adds.
const (
	CodeApproved        call.Code = "approved"         // the call spent an approval
	CodeJoined          call.Code = "joined"           // the call waits on a request that was already open
	CodeRejected        call.Code = "rejected"         // a reviewer rejected the identical call
	CodeExpired         call.Code = "expired"          // the request ran out
	CodeRulesChanged    call.Code = "rules_changed"    // the rules came to ask for more than the request did
	CodeQueueFull       call.Code = "queue_full"       // the principal has too much waiting
	CodeDamaged         call.Code = "damaged"          // the request's row failed its MAC
	CodeGranted         call.Code = "granted"          // grants answered every review
	CodeRevoked         call.Code = "revoked"          // a reviewer took the approval back
	CodeReconciled      call.Code = "reconciled"       // a reviewer found out how the call ended
	CodeAnswerErased    call.Code = "answer_erased"    // the call ran, and its answer is no longer kept
	CodePreviewChanged  call.Code = "preview_changed"  // the preview is no longer what the reviewer saw
	CodeReviewerChanged call.Code = "reviewer_changed" // someone who approved no longer could
	CodeRolledBack      call.Code = "rolled_back"      // the request's row was put back after its approval was spent or revoked
	CodeKeyReused       call.Code = "key_reused"       // the idempotency key belongs to another call
	CodeVoid            call.Code = "void"             // the request to be resumed can no longer run
	CodeLost            call.Code = "lost"             // nothing more was heard from the process that ran the call
)

// event describes t's call as d judged it.
func (t *Ticket) event(d *call.Decision, ruleSet string) audit.Event {
	c := t.call
	e := audit.Event{
		Type: audit.Decision, Call: t.id, Principal: c.Caller.Principal, Kind: c.Kind, Server: c.Server, Tool: c.Name,
		Digest: t.blinded, RuleSet: ruleSet, Monitored: d.Monitored, Advice: d.Advice,
	}
	if t.round != nil {
		e.Round = t.round.Number
	}
	for _, p := range d.Projections {
		e.Projections = append(e.Projections, audit.Projection{Rule: p.Rule, Value: p.JSON})
	}
	return e
}
