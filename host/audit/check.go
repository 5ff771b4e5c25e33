package audit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Proof is what a sound bundle shows.
type Proof struct {
	Subject `json:",inline"`
	// Key signed, at Time, a log of Size events.
	Key  string    `json:"key"`
	Time time.Time `json:"time"`
	Size int64     `json:"size"`
	// Events counts those in the bundle, of which First is the oldest and Last the newest.
	Events int64 `json:"events"`
	First  int64 `json:"first,omitzero"`
	Last   int64 `json:"last,omitzero"`
	// Gapless says that the bundle has every event from First to Last.
	Gapless bool `json:"gapless"`
	// Call is what a receipt shows.
	Call *Story `json:"call,omitzero"`
	// Unproven says what even a sound bundle leaves open.
	Unproven string `json:"unproven"`
}

// maxBundleLine is far more than any event takes.
const maxBundleLine = 64 << 20

// A checker reads a bundle in constant memory, but for the events of a receipt.
type checker struct {
	limit   io.LimitedReader
	decoder *jsontext.Decoder
	lines   int
	signed  Checkpoint
	tree    tree
	proof   Proof
	events  []Event
}

// CheckBundle checks a bundle or a receipt against public keys, and needs nothing else.
// If each is not nil, it is given every event as it is read, which is before any of them is proven.
func CheckBundle(r io.Reader, trusted []PublicKey, each func(Event)) (Proof, error) {
	buffered := bufio.NewReader(r)
	if start, _ := buffered.Peek(3); bytes.Equal(start, []byte("\ufeff")) {
		_, _ = buffered.Discard(3) // they have been peeked at
	}
	c := checker{limit: io.LimitedReader{R: buffered}}
	c.decoder = jsontext.NewDecoder(&c.limit)
	if err := c.run(trusted, each); err != nil {
		return Proof{}, err
	}
	p := c.proof
	p.Gapless = p.Events > 0 && p.Last-p.First+1 == p.Events
	p.Unproven = "That no other event of the log belongs here is the signer's word: the hashes prove only that these are in it."
	if p.Gapless {
		p.Unproven = fmt.Sprintf("Nothing is left out between events %d and %d. That nothing before or after belongs here is the signer's word.", p.First, p.Last)
	}
	if p.Pruned > 0 {
		p.Unproven += fmt.Sprintf(" Events up to %d had been pruned: any of them that belonged here is missing.", p.Pruned)
	}
	if p.Receipt != "" {
		if p.Call = tell(p.Receipt, c.events); p.Call == nil {
			return Proof{}, errors.New("it holds no decision on the call that it names")
		}
	}
	return p, nil
}

func (c *checker) next() (line bundleLine, err error) {
	c.limit.N = maxBundleLine
	c.lines++
	switch err := json.UnmarshalDecode(c.decoder, &line, json.RejectUnknownMembers(true)); {
	case err == nil:
		return line, nil
	case c.limit.N == 0:
		return line, fmt.Errorf("line %d is longer than %d MiB", c.lines, maxBundleLine>>20)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return line, errCutShort
	}
	return line, fmt.Errorf("line %d is not a line of a bundle in UTF-8: give what `tollgate audit receipt` or `audit export --format bundle` wrote, unedited", c.lines)
}

var errCutShort = errors.New("it is cut short: ask for the whole file")

func (c *checker) run(trusted []PublicKey, each func(Event)) error {
	head, err := c.next()
	if err != nil {
		return err
	}
	if head.Format != bundleFormat || json.Unmarshal([]byte(head.About), &c.proof.Subject) != nil {
		return fmt.Errorf("it does not begin like a %s: give what `tollgate audit receipt` or `audit export --format bundle` wrote", bundleFormat)
	}
	if c.signed, err = openCheckpoint(head.Checkpoint, trusted); err != nil {
		return fmt.Errorf("its checkpoint fails: %w", err)
	}
	key, chosen := trusted[c.signed.generation], newChoice(head)
	c.proof.Key, c.proof.Time, c.proof.Size = key.Key, c.signed.Time, c.signed.Size
	for c.tree.size < c.signed.Size {
		e, err := c.take()
		if err != nil {
			return err
		}
		if e == nil {
			continue
		}
		if chosen.add(e.Seq); each != nil {
			each(*e)
		}
	}
	if c.tree.root() != c.signed.Root {
		return errors.New("its events are not those that were signed: one was edited, or a hash")
	}
	end, err := c.next()
	if err != nil {
		return err
	}
	if text, err := key.openNote(end.Signature); err != nil || text != chosen.text() {
		return errors.New("its signature does not match: an event was left out or put in, or its subject was edited")
	}
	if _, err := c.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("it goes on after its signature: check one bundle at a time")
	}
	return nil
}

// take adds the next line to the tree, and returns its event if it is one.
func (c *checker) take() (*Event, error) {
	line, err := c.next()
	if err != nil {
		return nil, err
	}
	body := append(line.Bytes, line.Event...)
	if len(body) == 0 && c.tree.fits(line.Skip) && line.Skip <= c.signed.Size-c.tree.size {
		c.tree.push(subtree{line.Skip, line.Hash})
		return nil, nil
	}
	e, err := link{body: body}.event()
	if err != nil || e.Seq != c.tree.size+1 || line.Skip != 0 {
		return nil, fmt.Errorf("line %d is neither event %d nor a hash in its place", c.lines, c.tree.size+1)
	}
	c.tree.push(leaf(body))
	if c.proof.Events++; c.proof.First == 0 {
		c.proof.First = e.Seq
	}
	if c.proof.Last = e.Seq; c.proof.Receipt != "" {
		c.events = append(c.events, e)
	}
	return &e, nil
}
