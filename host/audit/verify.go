package audit

import (
	"bytes"
	"context"
	"crypto/hmac"
	"encoding/hex"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Report is the result of verifying a log.
type Report struct {
	Valid bool `json:"valid"`
	// Events counts the events that are sound, from the first on, and Head is the mac of the last of them.
	Events int64  `json:"events"`
	Head   string `json:"head"`
	// Fault is the first one, if the log is not valid.
	Fault *Fault `json:"fault,omitzero"`
	// Unproven says what even a valid log leaves open.
	Unproven string `json:"unproven"`
}

// A Fault is a place where the chain breaks.
type Fault struct {
	Seq int64 `json:"seq"`
	// Kind is "missing", "misplaced", "unknown_key", "altered" or "rolled_back".
	Kind   string `json:"kind"`
	Reason string `json:"reason"`
}

const unproven = "The chain cannot show that its newest events were cut off, or that an older copy of the database was restored, " +
	"unless an approval was spent or revoked in the part that is lost. Nor can it show that someone who holds the key rewrote it. Keep the count and head somewhere else to compare."

// Verify checks every link of the log. A broken chain is a Report, and an error means that the log could not be read.
func Verify(ctx context.Context, db *store.DB, key *keys.Key) (Report, error) {
	c := newChain(key)
	var sound Head
	var fault *Fault
	for l, err := range links(ctx, db, Filter{}) {
		if err != nil {
			return Report{}, err
		}
		if fault = c.check(l); fault != nil {
			break
		}
		sound = c.head
	}
	return Report{Valid: fault == nil, Events: sound.Seq, Head: hex.EncodeToString(sound.MAC[:]), Fault: fault, Unproven: unproven}, nil
}

// check extends the chain by l, and says what is wrong if l is not its next link.
func (c *chain) check(l link) *Fault {
	c.extend(l.body)
	var start [48]byte
	rest, inPlace := bytes.CutPrefix(l.body, appendStart(start[:0], l.seq))
	switch seq := c.head.Seq; {
	case l.seq > seq:
		return &Fault{seq, "missing", fmt.Sprintf("event %d is missing: the log goes on at %d", seq, l.seq)}
	case l.seq < seq || !inPlace:
		return &Fault{l.seq, "misplaced", fmt.Sprintf("event %d was not written at this place: it was moved, inserted or replaced", l.seq)}
	case !bytes.HasPrefix(rest, []byte(c.key.ID)):
		return &Fault{seq, "unknown_key", fmt.Sprintf("event %d names another key than %s", seq, c.key.ID)}
	case !hmac.Equal(l.mac, c.head.MAC[:]):
		return &Fault{seq, "altered", fmt.Sprintf("event %d does not match its MAC: it was edited or forged", seq)}
	}
	return nil
}
