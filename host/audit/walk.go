package audit

import (
	"bytes"
	"crypto/hmac"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/keys"
)

// A walk follows the log from a waypoint. It checks each link, and works out all that derives from the events.
// Nothing is signed, indexed or pruned that a walk has not passed.
type walk struct {
	chain
	key   *keys.Key
	tree  tree
	block blockIndex
	seen  digest

	restores []Restore
	excuse   excuse
	pruned   int64 // the last event that the log says was pruned
}

// upkeep is the details of a Restored or a Pruned event.
type upkeep struct {
	// Through is the last event that was pruned, and all up to it were older than Before.
	Through int64     `json:"through,omitzero"`
	Before  time.Time `json:"before,omitzero"`
	// Signed is the size of the newest checkpoint at the time of a restore.
	Signed int64 `json:"signed,omitzero"`
	// Excused is the time up to which a restore excuses checkpoints.
	Excused time.Time `json:"excused,omitzero"`
}

func upkeepOf(body []byte) (e Event, u upkeep) {
	if json.Unmarshal(body, &e, jsonOptions) == nil {
		_ = json.Unmarshal(e.Details, &u) // what cannot be read excuses nothing
	}
	return e, u
}

func walkFrom(key *keys.Key, m *waypoint) *walk {
	w := &walk{chain: chain{head: m.Head}, key: key, tree: decodeTree(m.tree), block: newBlockIndex(), excuse: m.excuse}
	w.use(m.secret)
	return w
}

// step goes on to l, or says why it is not the next link. After a fault the walk stays where it was.
func (w *walk) step(l link) *Fault {
	before := w.chain
	if fault := w.check(l); fault != nil {
		w.chain = before
		return fault
	}
	if w.tree.size%blockSize == 0 {
		w.block = newBlockIndex()
	}
	w.tree.push(leaf(l.body))
	w.seen.read(l.body)
	w.block.add(l, &w.seen)
	if kind := w.seen.values[typeField]; string(kind) == Restored || string(kind) == Pruned {
		e, u := upkeepOf(l.body)
		if w.pruned = max(w.pruned, u.Through); u.Excused.After(w.excuse.until) {
			w.excuse = excuse{u.Excused, w.secret.Generation}
		}
		if e.Type == Restored {
			w.restores = append(w.restores, Restore{Seq: e.Seq, Time: e.Time, Signed: u.Signed, Reason: e.Reason})
		}
	}
	return nil
}

func (w *walk) check(l link) *Fault {
	var start [48]byte
	seq, was := w.head.Seq+1, w.secret
	switch {
	case l.seq > seq:
		return &Fault{seq, Missing, fmt.Sprintf("event %d is missing: the log goes on at %d", seq, l.seq)}
	case l.seq < seq || !bytes.HasPrefix(l.body, appendStart(start[:0], l.seq)):
		return &Fault{l.seq, Misplaced, fmt.Sprintf("event %d was not written at this place: it was moved, inserted or replaced", l.seq)}
	}
	if id := secretID(l.body); string(id) != was.ID {
		next := w.key.Secret(string(id))
		if next == nil {
			return &Fault{seq, UnknownKey, fmt.Sprintf("event %d names a secret that the key does not hold", seq)}
		}
		w.use(next)
	}
	switch w.extend(l.body); {
	case !hmac.Equal(l.mac, w.head.MAC[:]):
		return &Fault{seq, Altered, fmt.Sprintf("event %d does not match its MAC: it was edited or forged", seq)}
	case w.secret.Generation < was.Generation:
		return &Fault{seq, RetiredKey, fmt.Sprintf("event %d was written with the secret %s, after that was retired", seq, w.secret.ID)}
	}
	return nil
}

// waypoint returns the place that the walk has reached.
func (w *walk) waypoint() *waypoint {
	return &waypoint{w.head, w.secret, w.tree.encode(), w.excuse, w.block}
}

// matches reports whether c is a checkpoint of the log as far as it has been walked.
func (w *walk) matches(c Checkpoint) bool {
	return c.Size == w.tree.size && c.Root == w.tree.root() && c.generation <= w.secret.Generation
}
