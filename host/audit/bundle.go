package audit

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"iter"
	"math/bits"
	"unicode/utf8"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/store"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

const bundleFormat = "tollgate-bundle/1"

// A bundleLine is one of the JSON values of a bundle: its head, an event, a run of events that are left out, or its end.
type bundleLine struct {
	Format string `json:"format,omitzero"`
	// About is a Subject, as JSON.
	About      string `json:"about,omitzero"`
	Checkpoint string `json:"checkpoint,omitzero"`

	// Event is a body. One that is not UTF-8 is in Bytes.
	Event string `json:"event,omitzero"`
	Bytes []byte `json:"bytes,omitzero"`

	Skip int64     `json:"skip,omitzero"`
	Hash tlog.Hash `json:"hash,omitzero"`

	Signature string `json:"signature,omitzero"`
}

// A Subject says how the events of a bundle were chosen.
type Subject struct {
	// Receipt is the id of a call or a request.
	Receipt string  `json:"receipt,omitzero"`
	Filter  *Filter `json:"filter,omitzero"`
	// Pruned is the last event that retention had deleted, and so could not be chosen.
	Pruned int64 `json:"pruned,omitzero"`
}

// A choice is the digest of a bundle's head and of which events it holds. Without a signature on it,
// anyone could swap an event for its hash.
type choice struct{ hash.Hash }

func newChoice(head bundleLine) choice {
	c := choice{sha256.New()}
	fmt.Fprintf(c, "%x\n%x\n", head.About, head.Checkpoint)
	return c
}

func (c choice) add(seq int64) { fmt.Fprintf(c, "%d\n", seq) }

func (c choice) text() string { return fmt.Sprintf("%s\n%x\n", bundleFormat, c.Sum(nil)) }

// Bundle writes the events that f picks, with all that [CheckBundle] needs to prove them.
// It first verifies the log, since it signs that no other event matches.
func (g *Log) Bundle(ctx context.Context, out io.Writer, f Filter) error {
	signed, err := g.Checkpoint(ctx)
	if err != nil {
		return err
	}
	if report, err := g.Verify(ctx); err != nil {
		return err
	} else if !report.Valid {
		return fmt.Errorf("the log does not verify: %w", report.Fault)
	}
	start, _, err := g.start(ctx)
	if err != nil {
		return err
	}
	within := f
	within.Newest, within.Before = false, min(cmp.Or(max(f.Before, 0), signed.Size+1), signed.Size+1)
	return g.prove(ctx, out, start, signed, Subject{Filter: &f}, picked(ctx, g.DB, within))
}

// A prover writes a bundle. It builds the tree as a checker will, so that it never signs one that fails.
type prover struct {
	*Log
	ctx  context.Context
	out  *bufio.Writer
	tree tree
	// leaves are those of one block, from the event after leavesFrom on.
	leaves     []subtree
	leavesFrom int64
}

var errUnprovable = errors.New("the log is not as it was signed, or was pruned just now: try again, or run `tollgate audit verify`")

func (g *Log) prove(ctx context.Context, out io.Writer, start *walk, signed Checkpoint, about Subject, events iter.Seq2[link, error]) error {
	about.Pruned = start.head.Seq
	p := prover{Log: g, ctx: ctx, out: bufio.NewWriterSize(out, 64<<10)}
	head := bundleLine{Format: bundleFormat, About: string(call.Marshal(about)), Checkpoint: signed.Note}
	chosen := newChoice(head)
	p.write(head)
	for _, pruned := range start.tree.parts {
		p.skip(pruned)
	}
	for l, err := range events {
		if err == nil {
			err = p.skipTo(l.seq - 1)
		}
		if err != nil {
			return err
		}
		if utf8.Valid(l.body) {
			p.write(bundleLine{Event: string(l.body)})
		} else {
			p.write(bundleLine{Bytes: l.body})
		}
		p.tree.push(leaf(l.body))
		chosen.add(l.seq)
	}
	if err := p.skipTo(signed.Size); err != nil {
		return err
	}
	if p.tree.size != signed.Size || p.tree.root() != signed.Root {
		return errUnprovable
	}
	p.write(bundleLine{Signature: newSigner(g.Key, g.Key.Secrets()[signed.generation]).signNote(chosen.text())})
	return p.out.Flush()
}

// write leaves an error for Flush to return.
func (p *prover) write(line bundleLine) {
	fmt.Fprintln(p.out, terminal.Escape(string(call.Marshal(line))))
}

func (p *prover) skip(s subtree) {
	p.write(bundleLine{Skip: s.size, Hash: s.hash})
	p.tree.push(s)
}

// skipTo covers the events up to seq with as few hashes as it can.
func (p *prover) skipTo(seq int64) error {
	for p.tree.size < seq {
		size := int64(1) << min(bits.Len64(uint64(seq-p.tree.size))-1, bits.TrailingZeros64(uint64(p.tree.size)))
		source := p.fromWaypoint
		if size < blockSize {
			source = p.fromEvents
		}
		t, err := source(size)
		if err != nil {
			return err
		}
		p.skip(subtree{size, t.last(size)})
	}
	return nil
}

// fromWaypoint returns a tree that ends with the next size events.
func (p *prover) fromWaypoint(size int64) (t tree, err error) {
	var m *waypoint
	err = p.DB.Read(func(tx store.Tx) error {
		m, err = getWaypoint(tx, p.Key, p.tree.size+size)
		return err
	})
	if m == nil {
		return t, cmp.Or(err, errUnprovable)
	}
	return decodeTree(m.tree), nil
}

// fromEvents is fromWaypoint for a part of a block.
func (p *prover) fromEvents(size int64) (t tree, err error) {
	next := p.tree.size
	if next >= p.leavesFrom+int64(len(p.leaves)) {
		p.leaves, p.leavesFrom = p.leaves[:0], next
		for l, err := range links(p.ctx, p.DB, span{next + 1, (next/blockSize + 1) * blockSize}, false) {
			if err != nil {
				return t, err
			}
			p.leaves = append(p.leaves, leaf(l.body))
		}
	}
	left := p.leaves[next-p.leavesFrom:]
	if int64(len(left)) < size {
		return t, errUnprovable
	}
	for _, s := range left[:size] {
		t.push(s)
	}
	return t, nil
}
