package ledger

import (
	"errors"
	"math/rand/v2"
	"regexp"

	"github.com/tollgate-mcp/tollgate/host/call"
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
